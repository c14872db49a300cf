#include "base/option_table.h"

#include <float.h>

#define MODEL HEARTH_SCOPE_MODEL
#define CALL HEARTH_SCOPE_CALL

#define BOOLEAN(name, scope, value, help)                                                        \
    {                                                                                            \
        .info = {name, scope, "boolean", "true, false", #value, help}, .kind = HX_TAKES_BOOLEAN, \
        .fallback.integer = (value)                                                              \
    }
#define INTEGER(name, scope, low, high, range, value, in_words, help)                                               \
    {                                                                                                               \
        .info = {name, scope, "integer", range, in_words, help}, .kind = HX_TAKES_INTEGER, .lowest.integer = (low), \
        .highest.integer = (high), .fallback.integer = (value)                                                      \
    }
#define NUMBER(name, scope, low, high, range, value, help)                                                     \
    {                                                                                                          \
        .info = {name, scope, "number", range, #value, help}, .kind = HX_TAKES_NUMBER, .lowest.number = (low), \
        .highest.number = (high), .fallback.number = (value)                                                   \
    }
#define CHOICE(name, scope, choices, value, help) \
    { .info = {name, scope, "choice", choices, value, help}, .kind = HX_TAKES_CHOICE, .fallback.text.data = (value) }
#define PATH(name, scope, in_words, help) \
    { .info = {name, scope, "path", "", in_words, help}, .kind = HX_TAKES_PATH }

const hx_option_row hx_option_table[HX_OPTION_COUNT] = {
    [HX_OPTION_THREADS] =
        INTEGER("threads", MODEL, 1, 1024, "1 to 1024", 0, "the usable cores", "How many threads compute"),
    [HX_OPTION_PROVIDER] = {.info = {"provider", MODEL, "text", "", "auto",
                                     "Where to run: providers in order of preference, separated by commas"},
                            .kind = HX_TAKES_TEXT,
                            .fallback.text.data = "auto"},
    [HX_OPTION_REQUIRE_PROVIDER] =
        BOOLEAN("require_provider", MODEL, false, "Fail instead of falling back to another provider"),
    [HX_OPTION_DEVICE_MEMORY] = {.info = {"device_memory", MODEL, "bytes", "a size such as 4GiB, 512MB or 1.5G",
                                          "what is free", "The most of a GPU's memory that the model may use"},
                                 .kind = HX_TAKES_BYTES},
    [HX_OPTION_ORT_LIBRARY] =
        PATH("ort_library", MODEL, "none", "ONNX Runtime's shared library, for the ort:NAME providers"),
    [HX_OPTION_MEMORY] = {.info = {"memory", MODEL, "bytes", "a size such as 4GiB, 512MB or 1.5G", "no budget",
                                   "The most memory that the model may use"},
                          .kind = HX_TAKES_BYTES},
    [HX_OPTION_MMAP] = BOOLEAN("mmap", MODEL, true, "Map the model's files instead of copying them into memory"),
    [HX_OPTION_QUANTIZE] =
        CHOICE("quantize", MODEL, "none, Q4_0, Q8_0", "none", "Quantise float weights while loading"),
    [HX_OPTION_ACTIVATIONS] = CHOICE("activations", MODEL, "auto, f32", "auto",
                                     "With f32, activations are never rounded: slower and more exact"),
    [HX_OPTION_KV_TYPE] = CHOICE("kv_type", MODEL, "f16, f32, q8", "f16", "How the cache stores keys and values"),
    [HX_OPTION_KERNELS] = CHOICE("kernels", MODEL, "auto, c, avx2, avxvnni, avx512, neon, dotprod, i8mm", "auto",
                                 "The highest instruction set to use"),
    [HX_OPTION_PREFILL_CHUNK] = INTEGER("prefill_chunk", MODEL, 1, 65536, "1 to 65536", 256, "256",
                                        "Prompt tokens computed at once; affects only speed and memory"),
    [HX_OPTION_TIER] = CHOICE("tier", MODEL, "auto, paged, exported", "auto",
                              "How an ONNX decoder runs: on the paged cache, or as it was exported"),
    [HX_OPTION_TOKENIZER] =
        PATH("tokenizer", MODEL, "the model's own", "Another tokenizer: a tokenizer.json, a folder or a GGUF file"),
    [HX_OPTION_CHAT_TEMPLATE] =
        PATH("chat_template", MODEL, "the model's own", "A file that holds another Jinja chat template"),
    [HX_OPTION_PACK_CACHE] =
        PATH("pack_cache", MODEL, "none", "A folder that keeps packed weights for a quicker next start"),
    [HX_OPTION_PROMPT_CACHE] =
        PATH("prompt_cache", MODEL, "none", "A folder that keeps computed prompts, and so their text, between starts"),
    [HX_OPTION_PROMPT_CACHE_LIMIT] = {.info = {"prompt_cache_limit", MODEL, "bytes",
                                               "a size such as 4GiB, 512MB or 1.5G", "4GiB",
                                               "The most that the prompt_cache folder holds"},
                                      .kind = HX_TAKES_BYTES,
                                      .fallback.integer = (uint64_t)4 << 30},
    [HX_OPTION_DRAFT] = {.info = {"draft", MODEL, "path", "", "lookup",
                                  "What guesses tokens ahead: lookup, none, or a small model with the same tokenizer"},
                         .kind = HX_TAKES_PATH,
                         .fallback.text.data = "lookup"},
    [HX_OPTION_ADAPTER] = {.info = {"adapter", MODEL, "list", "", "none",
                                    "NAME=PATH: loads a LoRA adapter, a PEFT folder or a GGUF file, for use_adapter"},
                           .kind = HX_TAKES_LIST,
                           .takes_pairs = true},
    [HX_OPTION_PROFILE] = BOOLEAN("profile", MODEL, false, "Time each operator, and count its bytes and multiply-adds"),

    [HX_OPTION_DO_SAMPLE] = BOOLEAN("do_sample", CALL, false, "Draw tokens at random instead of taking the likeliest"),
    [HX_OPTION_TEMPERATURE] =
        NUMBER("temperature", CALL, 0, DBL_MAX, "0 or more", 1, "Higher is more random; 0 takes the likeliest token"),
    [HX_OPTION_TOP_K] = INTEGER("top_k", CALL, 0, INT64_MAX, "0 or more", 50, "50",
                                "Draw from this many of the likeliest tokens; 0 keeps all"),
    [HX_OPTION_TOP_P] =
        NUMBER("top_p", CALL, 0, 1, "0 to 1", 1, "Draw from the likeliest tokens that add up to this probability"),
    [HX_OPTION_MIN_P] =
        NUMBER("min_p", CALL, 0, 1, "0 to 1", 0, "Draw only tokens with at least this share of the likeliest's chance"),
    [HX_OPTION_REPETITION_PENALTY] = NUMBER("repetition_penalty", CALL, DBL_TRUE_MIN, DBL_MAX, "above 0", 1,
                                            "Above 1, tokens already in the sequence become less likely"),
    [HX_OPTION_REPETITION_WINDOW] = INTEGER("repetition_window", CALL, 0, INT32_MAX, "0 or more", 0, "0",
                                            "Only this many last tokens count as repeated; 0 counts all"),
    [HX_OPTION_PRESENCE_PENALTY] = NUMBER("presence_penalty", CALL, -2, 2, "-2 to 2", 0,
                                          "Subtracted from the logit of each token that the answer already has"),
    [HX_OPTION_FREQUENCY_PENALTY] = NUMBER("frequency_penalty", CALL, -2, 2, "-2 to 2", 0,
                                           "Subtracted from a token's logit for each time that the answer has it"),
    [HX_OPTION_NO_REPEAT_NGRAM_SIZE] = INTEGER("no_repeat_ngram_size", CALL, 0, INT32_MAX, "0 or more", 0, "0",
                                               "No run of this many tokens occurs twice; 0 bans none"),
    [HX_OPTION_LOGIT_BIAS] = {.info = {"logit_bias", CALL, "list", "", "none",
                                       "TOKEN=BIAS: adds a number from -100 to 100 to the logit of a token id"},
                              .kind = HX_TAKES_LIST,
                              .takes_pairs = true},
    [HX_OPTION_NUM_BEAMS] = INTEGER("num_beams", CALL, 1, 256, "1 to 256", 1, "1", "Search with this many beams"),
    [HX_OPTION_NUM_BEAM_GROUPS] =
        INTEGER("num_beam_groups", CALL, 1, 256, "1 to 256", 0, "1; with diversity_penalty, one for each beam",
                "Split the beams into groups that avoid each other's tokens"),
    [HX_OPTION_NUM_RETURN_SEQUENCES] =
        INTEGER("num_return_sequences", CALL, 1, 256, "1 to 256", 1, "1", "How many samples, or best beams, to give"),
    [HX_OPTION_LENGTH_PENALTY] =
        NUMBER("length_penalty", CALL, -10, 10, "-10 to 10", 1,
               "A beam's score is divided by its length to this power; higher favours long ones"),
    [HX_OPTION_EARLY_STOPPING] =
        BOOLEAN("early_stopping", CALL, false, "End a beam search as soon as num_beams beams have finished"),
    [HX_OPTION_DIVERSITY_PENALTY] = NUMBER("diversity_penalty", CALL, 0, 1e6, "0 to 1000000", 0,
                                           "What a beam pays for a token that an earlier group has just taken"),
    [HX_OPTION_MIN_LENGTH] = INTEGER("min_length", CALL, 0, INT64_MAX, "0 or more", 0, "0",
                                     "Allow no end token before this many tokens, counting the prompt"),
    [HX_OPTION_MAX_LENGTH] = INTEGER("max_length", CALL, 1, INT64_MAX, "1 or more", 0, "the model's context",
                                     "Stop at this many tokens, counting the prompt"),
    [HX_OPTION_MAX_TOKENS] =
        INTEGER("max_tokens", CALL, 0, INT64_MAX, "0 or more", 0, "no limit", "Stop after this many new tokens"),
    [HX_OPTION_SEED] = INTEGER("seed", CALL, 0, UINT64_MAX, "0 to 18446744073709551615", 0, "random",
                               "The same seed repeats the same draws"),
    [HX_OPTION_STOP] = {.info = {"stop", CALL, "list", "", "none", "End the answer just before this text"},
                        .kind = HX_TAKES_LIST},
    [HX_OPTION_IGNORE_EOS] = BOOLEAN("ignore_eos", CALL, false, "Go on past an end token"),
    [HX_OPTION_TRUNCATE] = BOOLEAN("truncate", CALL, false,
                                   "Cut what is too long for the model: a chat's oldest messages, or a text's end"),
    [HX_OPTION_LOGPROBS] = INTEGER("logprobs", CALL, 0, HX_MOST_ALTERNATIVES, "0 to 100", 0, "none",
                                   "Give each token's log-probability, and those of this many alternatives"),
    [HX_OPTION_JSON_SCHEMA] = {.info = {"json_schema", CALL, "json", "", "none",
                                        "Answer only with JSON that satisfies this JSON Schema"},
                               .kind = HX_TAKES_JSON},
    [HX_OPTION_SHOW_SCHEMA] =
        BOOLEAN("show_schema", CALL, true, "In a chat, add the schema to the last message for the model to read"),
    [HX_OPTION_REGEX] = {.info = {"regex", CALL, "text", "", "none",
                                  "Answer only with a text that matches this regular expression as a whole"},
                         .kind = HX_TAKES_TEXT},
    [HX_OPTION_CHOICE] = {.info = {"choice", CALL, "list", "", "none", "Answer only with one of these texts"},
                          .kind = HX_TAKES_LIST},
    [HX_OPTION_SPECULATE] =
        BOOLEAN("speculate", CALL, true, "Check guessed tokens several at a time; affects only speed"),
    [HX_OPTION_CACHE_PROMPT] =
        BOOLEAN("cache_prompt", CALL, true, "Share computed prompts with other calls; affects only speed and memory"),
    [HX_OPTION_USE_ADAPTER] = {.info = {"use_adapter", CALL, "text", "", "none",
                                        "The NAME of a loaded adapter, or none"},
                               .kind = HX_TAKES_TEXT,
                               .fallback.text.data = "none"},
    [HX_OPTION_PAST_PRESENT_SHARE_BUFFER] =
        BOOLEAN("past_present_share_buffer", CALL, false, "Accepted for ONNX Runtime GenAI's sake; changes nothing"),
    [HX_OPTION_POOLING] = CHOICE("pooling", CALL, "auto, mean, cls, last, max, mean_sqrt, weighted_mean", "auto",
                                 "How the tokens' states become one vector; auto follows the model's files"),
    [HX_OPTION_NORMALIZE] = {.info = {"normalize", CALL, "boolean", "true, false",
                                      "as the model's files say, else true", "Scale each vector to length 1"},
                             .kind = HX_TAKES_BOOLEAN},
    [HX_OPTION_PREFIX] = {.info = {"prefix", CALL, "text", "", "the model's own prompt",
                                   "Put this before each text that an encoder or embedding model reads"},
                          .kind = HX_TAKES_TEXT,
                          .may_be_empty = true},
    [HX_OPTION_DIMENSIONS] = INTEGER("dimensions", CALL, 1, INT32_MAX, "1 or more", 0, "all",
                                     "Keep only this many values of each vector, then normalise"),
    [HX_OPTION_LABEL] = {.info = {"label", CALL, "list", "", "the model's own",
                                  "A label to classify by, as NAME or NAME=DESCRIPTION"},
                         .kind = HX_TAKES_LIST},
    [HX_OPTION_ASPECT] = {.info = {"aspect", CALL, "text", "", "category",
                                   "What a chat model is asked about a text to classify it, such as sentiment"},
                          .kind = HX_TAKES_TEXT,
                          .fallback.text.data = "category"},
};

const hearth_option_info *hearth_option_at(size_t index) {
    return index < HX_OPTION_COUNT ? &hx_option_table[index].info : NULL;
}

bool hx_names_draft_model(const char *draft) {
    return draft && !hx_string_is(hx_string_of(draft), "lookup") && !hx_string_is(hx_string_of(draft), "none");
}

const char *hx_option_name(hx_option option) {
    return hx_option_table[option].info.name;
}

hearth_error *hx_option_find(hx_string name, hx_option *option) {
    for (*option = 0; *option < HX_OPTION_COUNT; ++*option)
        if (hx_string_is(name, hx_option_name(*option)))
            return NULL;
    hx_option nearest = 0;
    for (hx_option other = 1; other < HX_OPTION_COUNT; other++)
        if (hx_edit_distance(name.data, hx_option_name(other)) < hx_edit_distance(name.data, hx_option_name(nearest)))
            nearest = other;
    return hx_error(HEARTH_INVALID_INPUT, "unknown option \"%.*s\"; did you mean \"%s\"?", HX_QUOTE(name),
                    hx_option_name(nearest));
}
