using Hearth;
using static Expect;

static class Computing
{
    public static object Texts(string path, string[] texts, string[] labels)
    {
        using var model = Model.Open(path, Chats.OneThread);
        string[] withBadRow = [texts[0], string.Concat(Enumerable.Repeat("word ", 600)), .. texts[1..]];
        Embedding[] rows = model.Embed(withBadRow);
        Same(HearthStatus.ContextExceeded, rows[1].Error!.Status);
        Throws<HearthException>(() => _ = rows[1].Vector);
        Throws<HearthException>(() => model.Classify(withBadRow[1], new() { ["label"] = labels }));
        Same(1, model.Rerank(texts[0], withBadRow)[^1].Index);
        Same(0, model.Embed([]).Length);
        return new
        {
            embed = rows.Where(row => row.Error == null).Select(row => row.Vector),
            classify = model.Classify(texts, new() { ["label"] = labels })
                .Select(row => new { label = row.Label, score = row.Score, scores = row.Scores }),
            rerank = model.Rerank(texts[0], texts).Select(row => new { index = row.Index, score = row.Score }),
        };
    }

    public static object Image(string path, byte[] pixels, int width, int height)
    {
        using var model = Model.Open(path, Chats.OneThread);
        return model.ClassifyImage(pixels, width, height).Scores.Values;
    }

    public static object Arrays(float[] values)
    {
        var context = new ArrayContext(Chats.OneThread);
        LazyArray x = context.Create(values, 4, 32), row = x.Slice(0, 1, 2).Reshape(-1), heads = x.Reshape(1, 4, 2, 16);
        LazyArray positive = x.Apply(BinaryFunction.Greater, context.Scalar(0));
        var results = new Dictionary<string, LazyArray>
        {
            ["arithmetic"] = (2 - x) * x / (1 + x * x) - -x / 4 + 3 / (x - 9) * 0.5f + (2 * x + 1),
            ["where"] = LazyArray.Where(positive, x, row),
            ["not"] = positive.Apply(UnaryFunction.Not).Cast(ElementType.Float32),
            ["or"] = positive.Apply(BinaryFunction.Or, positive.Slice(0, 0, 1)).Cast(ElementType.Float32),
            ["tanh"] = x.Apply(UnaryFunction.Tanh),
            ["argmax"] = x.Reduce(Reduction.ArgMax, 1).Cast(ElementType.Float32),
            ["mean"] = x.Reduce(Reduction.Mean, keepAxis: true),
            ["softmax"] = x.Softmax(),
            ["matmul"] = x.MatMul(x.Transpose()),
            ["linear"] = x.Linear(x.ToWeights(), row.Slice(0, 0, 4)),
            ["take"] = LazyArray.Concatenate([x, -x]).Take(context.Create([7L, 0])),
            ["layer_norm"] = x.LayerNorm(row, row),
            ["rms_norm"] = x.RmsNorm(row),
            ["rope"] = heads.Rope(context.RopeFrequencies(16), offset: 3),
            ["attention"] = LazyArray.Attention(heads, heads, heads, causal: true).Transpose(0, 2, 1, 3),
            ["empty"] = x.Slice(0, 2, 2),
        };
        Throws<HearthException>(() => x.MatMul(x), "32");
        Throws<HearthException>(() => x.ToWeights("Q8_0").ToTensor(), "weights");
        Throws<HearthException>(() => x.MatMul(null!));
        using (var other = new ArrayContext(Chats.OneThread))
            Throws<HearthException>(() => _ = x + other.Scalar(1), "different contexts");
        x.Dispose();
        context.Dispose();
        Throws<ObjectDisposedException>(() => row.Softmax());
        return results.ToDictionary(
            pair => pair.Key, pair => new { shape = pair.Value.Shape, values = pair.Value.ToArray<float>() });
    }
}
