using System.Runtime.InteropServices;

namespace Hearth.Interop;

/// <summary>hearth.h. Handles, and the errors that most calls return, are nint.</summary>
internal static unsafe class Native
{
    private const string Library = Libraries.Core;

    static Native() => Libraries.Register();

    [DllImport(Library)] public static extern byte* hearth_version();
    [DllImport(Library)] public static extern void hearth_free(void* memory);
    [DllImport(Library)] public static extern HearthStatus hearth_error_status(nint error);
    [DllImport(Library)] public static extern byte* hearth_error_message(nint error);
    [DllImport(Library)] public static extern void hearth_error_free(nint error);

    [DllImport(Library)] public static extern COptionInfo* hearth_option_at(nuint index);
    [DllImport(Library)] public static extern nint hearth_options_create(nint* options);
    [DllImport(Library)] public static extern nint hearth_options_set(nint options, byte* name, byte* value);
    [DllImport(Library)] public static extern nint hearth_options_set_json(nint options, byte* json);
    [DllImport(Library)] public static extern void hearth_options_on_notice(
        nint options, delegate* unmanaged<byte*, nint, void> callback, nint user);
    [DllImport(Library)] public static extern void hearth_options_free(nint options);

    [DllImport(Library)] public static extern nint hearth_model_open(byte* path, nint options, nint* model);
    [DllImport(Library)] public static extern nint hearth_model_open_memory(
        void* data, nuint size, nint options, nint* model);
    [DllImport(Library)] public static extern nint hearth_model_describe(nint model, byte** json);
    [DllImport(Library)] public static extern nint hearth_model_profile(nint model, byte* format, byte** json);
    [DllImport(Library)] public static extern void hearth_model_free(nint model);
    [DllImport(Library)] public static extern nint hearth_devices(nint options, byte** json);

    [DllImport(Library)] public static extern nint hearth_tokenizer_open(byte* path, nint options, nint* tokenizer);
    [DllImport(Library)] public static extern nint hearth_model_tokenizer(nint model, nint* tokenizer);
    [DllImport(Library)] public static extern nint hearth_tokenizer_describe(nint tokenizer, byte** json);
    [DllImport(Library)] public static extern nint hearth_tokenizer_encode(
        nint tokenizer, byte* text, nuint size, uint flags, int** tokens, nuint* count);
    [DllImport(Library)] public static extern nint hearth_tokenizer_decode(
        nint tokenizer, int* tokens, nuint count, uint flags, byte** text, nuint* size);
    [DllImport(Library)] public static extern nint hearth_tokenizer_piece(
        nint tokenizer, int token, byte** bytes, nuint* size);
    [DllImport(Library)] public static extern bool hearth_tokenizer_has_template(nint tokenizer);
    [DllImport(Library)] public static extern nint hearth_tokenizer_render_chat(
        nint tokenizer, byte* chat, byte** text, nuint* size);
    [DllImport(Library)] public static extern nint hearth_tokenizer_encode_chat(
        nint tokenizer, byte* chat, int** tokens, nuint* count);
    [DllImport(Library)] public static extern void hearth_tokenizer_free(nint tokenizer);
    [DllImport(Library)] public static extern nint hearth_template_render(
        byte* jinja, byte* chat, byte** text, nuint* size);
    [DllImport(Library)] public static extern nint hearth_text_stream_create(nint tokenizer, uint flags, nint* stream);
    [DllImport(Library)] public static extern nint hearth_text_stream_push(
        nint stream, int token, byte** text, nuint* size);
    [DllImport(Library)] public static extern void hearth_text_stream_free(nint stream);

    [DllImport(Library)] public static extern nint hearth_generator_create(nint model, nint options, nint* generator);
    [DllImport(Library)] public static extern nint hearth_generator_append(nint generator, int* tokens, nuint count);
    [DllImport(Library)] public static extern nint hearth_generator_rewind(nint generator, nuint length);
    [DllImport(Library)] public static extern nint hearth_generator_set_chat(nint generator, byte* chat);
    [DllImport(Library)] public static extern nint hearth_generator_next(nint generator, int* token);
    [DllImport(Library)] public static extern bool hearth_generator_is_done(nint generator);
    [DllImport(Library)] public static extern byte* hearth_generator_text(nint generator, nuint* size);
    [DllImport(Library)] public static extern int* hearth_generator_sequence(nint generator, nuint index, nuint* count);
    [DllImport(Library)] public static extern nint hearth_generator_logits(
        nint generator, float** logits, nuint* count);
    [DllImport(Library)] public static extern nint hearth_generator_set_logits(
        nint generator, float* logits, nuint count);
    [DllImport(Library)] public static extern void hearth_generator_cancel(nint generator);
    [DllImport(Library)] public static extern CAnswer* hearth_generator_answer(nint generator, nuint index);
    [DllImport(Library)] public static extern void hearth_generator_result(nint generator, CResult* result);
    [DllImport(Library)] public static extern void hearth_generator_free(nint generator);

    [DllImport(Library)] public static extern nuint hearth_type_size(ElementType type);
    [DllImport(Library)] public static extern nint hearth_session_create(nint model, nint options, nint* session);
    [DllImport(Library)] public static extern CPort* hearth_session_input(nint session, nuint index);
    [DllImport(Library)] public static extern CPort* hearth_session_output(nint session, nuint index);
    [DllImport(Library)] public static extern nint hearth_session_run(
        nint session, CTensor* inputs, nuint inputCount, byte** names, nuint outputCount, CTensor** outputs);
    [DllImport(Library)] public static extern void hearth_session_free(nint session);

    [DllImport(Library)] public static extern nint hearth_classify(
        nint model, CString* texts, nuint count, nint options, CRows** rows);
    [DllImport(Library)] public static extern nint hearth_embed(
        nint model, CString* texts, nuint count, nint options, CRows** rows);
    [DllImport(Library)] public static extern nint hearth_rerank(
        nint model, CString query, CString* texts, nuint count, nint options, CRows** rows);
    [DllImport(Library)] public static extern nint hearth_classify_images(
        nint model, CImage* images, nuint count, nint options, CRows** rows);
}
