/* The operators of a text vectoriser: case and stop words, tokens, n-grams. */
#include "graph/ml_text.h"

#include "models/onnx/ml_import.h"

enum { MAX_SEPARATORS = 1024, MAX_SKIP = 1024 };

static hx_string lasting_copy(hx_import *import, hx_string text, hx_letter_case letter_case) {
    hx_buffer buffer = {0};
    hx_append_in_case(&buffer, text, letter_case);
    hx_string copy = {hx_arena_strndup(&import->graph->arena, hx_buffer_text(&buffer), buffer.size), buffer.size};
    if (buffer.failed || !copy.data)
        hx_import_fail_with(import, hx_no_memory());
    hx_buffer_free(&buffer);
    return copy;
}

/* Its locale is ignored: letters change case by Unicode's rules, wherever the model runs. */
void hx_import_string_normalizer(hx_import *import) {
    size_t count;
    const hx_string *given = hx_import_strings(import, "stopwords", &count);
    hx_string *words = hx_graph_alloc(import->graph, count, sizeof *words);
    hx_text_normalizer *normalizer = hx_graph_alloc(import->graph, 1, sizeof *normalizer);
    if (hx_import_failed(import))
        return;
    const char *action = hx_import_has(import, "casechangeaction") ? "casechangeaction" : "case_change_action";
    normalizer->letter_case = (hx_letter_case)hx_import_choice(import, action, HX_NAMES("NONE", "LOWER", "UPPER"));
    normalizer->stop_word_case = hx_import_int(import, "is_case_sensitive", 0) ? HX_CASE_KEPT : HX_CASE_LOWER;
    for (size_t i = 0; i < count; i++)
        words[i] = lasting_copy(import, given[i], normalizer->stop_word_case);
    if (hx_import_failed(import))
        return;
    hx_tensor list = {HX_STRING, hx_vector(count), words};
    hx_import_fail_with(import, hx_dictionary_build(&import->graph->arena, &list, &normalizer->stop_words));
    import->outputs[0] = hx_import_emit_as(import, HX_STRING, HX_OP_NORMALIZE_TEXT, import->inputs, 1,
                                           (hx_attributes){.ml.text_normalizer = normalizer});
}

void hx_import_tokenizer(hx_import *import) {
    size_t count;
    const hx_string *sources = hx_import_strings(import, "separators", &count);
    hx_string token = hx_import_string(import, "tokenexp", "");
    if (count == 0 && token.size == 0)
        hx_import_fail(import, HEARTH_DAMAGED, "it has neither separators nor tokenexp");
    if (count > MAX_SEPARATORS)
        hx_import_fail(import, HEARTH_UNSUPPORTED, "it has more than %d separators; use tokenexp", MAX_SEPARATORS);
    /* Both of these ask for every character, line ends included. */
    bool by_character = count ? count == 1 && sources[0].size == 0 : hx_string_is(token, ".");
    if (by_character)
        token = hx_string_of("(?s).");

    hx_text_splitter *splitter = hx_graph_alloc(import->graph, 1, sizeof *splitter);
    if (!splitter)
        return;
    splitter->separates = count && !by_character;
    splitter->pattern_count = splitter->separates ? count : 1;
    splitter->patterns = hx_graph_alloc(import->graph, splitter->pattern_count, sizeof *splitter->patterns);
    splitter->shortest = hx_import_size(import, "mincharnum", 1, 1, INT32_MAX);
    splitter->marks_ends = hx_import_int(import, "mark", 0) != 0;
    splitter->padding = lasting_copy(import, hx_import_string(import, "pad_value", ""), HX_CASE_KEPT);
    for (size_t i = 0; i < splitter->pattern_count && !hx_import_failed(import); i++)
        hx_import_fail_with(import,
                            hx_word_pattern_compile(&import->graph->arena, splitter->separates ? sources[i] : token,
                                                    &splitter->patterns[i]));
    import->outputs[0] = hx_import_emit_as(import, HX_STRING, HX_OP_SPLIT_TEXT, import->inputs, 1,
                                           (hx_attributes){.ml.text_splitter = splitter});
}

/* The pool holds the words of all single words, then of all pairs, and so on. Returns the count of n-grams. */
static size_t list_ngrams(hx_import *import, const int32_t *words, size_t word_count, hx_ngrams *ngrams, hx_map *map) {
    size_t lengths, count, listed = 0;
    const int64_t *starts = hx_import_ints(import, "ngram_counts", &lengths);
    const int64_t *columns = hx_import_ints(import, "ngram_indexes", &count);
    for (size_t length = 1; length <= lengths && !hx_import_failed(import); length++) {
        int64_t start = starts[length - 1], end = length < lengths ? starts[length] : (int64_t)word_count;
        if (start < 0 || end < start || end > (int64_t)word_count || (size_t)(end - start) % length != 0) {
            hx_import_fail(import, HEARTH_DAMAGED, "ngram_counts does not divide the pool into whole %zu-grams",
                           length);
            break;
        }
        for (size_t at = (size_t)start; at < (size_t)end; at += length, listed++) {
            int64_t column = listed < count ? columns[listed] : 0;
            if (column < 0 || column >= HX_ML_MAX_COLUMNS)
                hx_import_fail(import, HEARTH_DAMAGED, "ngram_indexes holds a negative or too large column");
            else if (!hx_map_put(map, (hx_string){(const char *)(words + at), length * sizeof *words}, (int32_t)column))
                hx_import_fail_with(import, hx_no_memory());
            else
                ngrams->columns = HX_MAX(ngrams->columns, (size_t)column + 1);
        }
    }
    hx_import_check_count(import, "ngram_indexes", count, listed);
    return listed;
}

static void read_pool(hx_import *import, hx_ngrams *ngrams) {
    hx_tensor pool = hx_import_tensor(import, hx_import_one_of(import, HX_NAMES("pool_strings", "pool_int64s")));
    size_t count = hx_count_of(&pool);
    int32_t *words = hx_graph_alloc(import->graph, count, sizeof *words);
    if (!hx_import_failed(import))
        hx_import_fail_with(import, hx_dictionary_build(&import->graph->arena, &pool, &ngrams->words));
    if (hx_import_failed(import))
        return;
    for (size_t i = 0; i < count; i++)
        words[i] = hx_dictionary_find(&ngrams->words, &pool, i);
    hx_map map = {0};
    if (list_ngrams(import, words, count, ngrams, &map) == 0)
        hx_import_fail(import, HEARTH_DAMAGED, "it has no n-grams");
    if (!hx_map_freeze(&map, &import->graph->arena, &ngrams->columns_by_words))
        hx_import_fail_with(import, hx_no_memory());
    hx_map_free(&map);
}

void hx_import_ngram_counts(hx_import *import) {
    enum { TF, IDF, TFIDF };
    hx_ngrams *ngrams = hx_graph_alloc(import->graph, 1, sizeof *ngrams);
    if (!ngrams)
        return;
    size_t mode = hx_import_choice(import, "mode", HX_NAMES("TF", "IDF", "TFIDF"));
    ngrams->counts = mode != IDF;
    ngrams->shortest = hx_import_size(import, "min_gram_length", 1, 1, HX_MAX_NGRAM);
    ngrams->longest = hx_import_size(import, "max_gram_length", 1, ngrams->shortest, HX_MAX_NGRAM);
    ngrams->widest_step = 1 + hx_import_size(import, "max_skip_count", 0, 0, MAX_SKIP);
    read_pool(import, ngrams);
    size_t count;
    const float *weights = hx_import_floats(import, "weights", &count);
    if (mode != TF && count && hx_import_check_count(import, "weights", count, ngrams->columns))
        ngrams->weights =
            hx_import_tensor(import, hx_import_add_constant(import, HX_F32, hx_vector(count), weights)).data;
    import->outputs[0] =
        hx_import_emit_as(import, HX_F32, HX_OP_COUNT_NGRAMS, import->inputs, 1, (hx_attributes){.ml.ngrams = ngrams});
}
