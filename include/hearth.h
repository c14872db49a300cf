/* Hearth: run AI models on this device.
 *
 * Conventions
 * - A call that can fail returns a hearth_error, or NULL on success. On failure its outputs are NULL or 0, and
 *   every handle stays usable.
 * - Text and paths are UTF-8. Returned text ends in a NUL, which its size leaves out; `size` may be NULL.
 * - What a call returns through a non-const pointer is yours: pass handles to their _free function, and text and
 *   arrays to hearth_free. Every _free takes NULL, and handles may be freed in any order.
 * - Options may be NULL, and are copied by the call that takes them. An empty array may be NULL. Any other NULL that a
 *   call does not allow is invalid input; a call that cannot fail then gives nothing.
 * - Models, tokenizers and sessions may be shared by threads. Any other handle serves one thread at a time.
 *   No handle may be freed while a call of it runs, even a call that cancels.
 * - The library never exits, prints, opens a socket or reads the environment, and writes no file unless asked.
 */
#ifndef HEARTH_H
#define HEARTH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(HEARTH_BUILDING) && defined(_WIN32)
#define HEARTH_API __declspec(dllexport)
#elif defined(HEARTH_BUILDING) && defined(__GNUC__)
#define HEARTH_API __attribute__((visibility("default")))
#else
#define HEARTH_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hearth_error hearth_error;
typedef struct hearth_options hearth_options;
typedef struct hearth_model hearth_model;
typedef struct hearth_tokenizer hearth_tokenizer;
typedef struct hearth_text_stream hearth_text_stream;
typedef struct hearth_generator hearth_generator;
typedef struct hearth_session hearth_session;

/* UTF-8. Yours need no NUL at the end. */
typedef struct hearth_string {
    const char *data;
    size_t size;
} hearth_string;

/* The release, such as "0.1.0". */
HEARTH_API const char *hearth_version(void);
HEARTH_API void hearth_free(void *text_or_array);

/* ---- Errors ---- */

/* Later releases may add values. */
typedef enum hearth_status {
    HEARTH_OK = 0,
    HEARTH_INVALID_INPUT = 1,    /* a wrong argument, option, message or token */
    HEARTH_CONTEXT_EXCEEDED = 2, /* more tokens than the model's context holds */
    HEARTH_NOT_FOUND = 3,        /* no such model, or a part of it is missing */
    HEARTH_DAMAGED = 4,          /* a cut, foreign or inconsistent model file */
    HEARTH_UNSUPPORTED = 5,      /* a sound model that needs something Hearth lacks */
    HEARTH_OUT_OF_MEMORY = 6,    /* the system's memory, or the `memory` budget */
    HEARTH_SYSTEM = 7,           /* a file or thread operation failed */
    HEARTH_NETWORK = 8,
    HEARTH_DEVICE = 9,
    HEARTH_CANCELLED = 10
} hearth_status;

HEARTH_API hearth_status hearth_error_status(const hearth_error *error);
/* The status as a word, such as "invalid_input". */
HEARTH_API const char *hearth_error_code(const hearth_error *error);
/* The cause and the cure, for a person. Valid until the error is freed. */
HEARTH_API const char *hearth_error_message(const hearth_error *error);
HEARTH_API void hearth_error_free(hearth_error *error);

/* ---- Options ---- */

/* One set may hold options of both scopes; each call reads those of its own. Call options given to hearth_model_open
 * become that model's defaults. */
typedef enum hearth_option_scope { HEARTH_SCOPE_MODEL = 0, HEARTH_SCOPE_CALL = 1 } hearth_option_scope;

/* Owned by the library. Later releases may add fields at the end. */
typedef struct hearth_option_info {
    const char *name;
    hearth_option_scope scope;
    const char *type;          /* "boolean", "integer", "number", "bytes", "choice", "text", "path", "json" or "list" */
    const char *range;         /* in words, such as "0 to 1" or "f16, f32"; "" for any value */
    const char *default_value; /* in words */
    const char *help;
} hearth_option_info;

/* Lists every option: NULL once `index` is past the last. */
HEARTH_API const hearth_option_info *hearth_option_at(size_t index);

HEARTH_API hearth_error *hearth_options_create(hearth_options **options);
/* Sets an option from its text, such as ("top_k", "40") or ("memory", "4GiB"). A list grows by one item. A NULL value
 * unsets the option. */
HEARTH_API hearth_error *hearth_options_set(hearth_options *options, const char *name, const char *value);
/* Sets every member of a JSON object, or none on failure. An array replaces a list, and null unsets. */
HEARTH_API hearth_error *hearth_options_set_json(hearth_options *options, const char *json);

/* Hears of what is no error but worth telling, such as a fallback. Whatever is made with the options keeps it and
 * `user` until all of that is freed, and a model lends them to calls that bring none. It runs on a thread that is in a
 * call of that model, perhaps on several at once, and must not use the model or its handles. A pack cache that could
 * not be written in the background is told of by the call that frees the model. */
typedef void hearth_notice_callback(const char *message, void *user);
HEARTH_API void hearth_options_on_notice(hearth_options *options, hearth_notice_callback *callback, void *user);
HEARTH_API void hearth_options_free(hearth_options *options);

/* ---- Models ---- */

/* Opens a GGUF or ONNX file, an Ollama manifest, or a Hugging Face or ONNX Runtime GenAI folder. With `mmap` on, the
 * files must not be changed in place while open. */
HEARTH_API hearth_error *hearth_model_open(const char *path, const hearth_options *options, hearth_model **model);
/* Opens a one-file model from memory, which must stay unchanged until the model and all that it made are freed. */
HEARTH_API hearth_error *hearth_model_open_memory(const void *data, size_t size, const hearth_options *options,
                                                  hearth_model **model);
/* A JSON object that says what the model is, how much memory it takes and what runs where. */
HEARTH_API hearth_error *hearth_model_describe(const hearth_model *model, char **json);
/* Where the time has gone so far, in a model opened with `profile`. `format` is "totals" for each operator's, or
 * "trace" for every call in Chrome's trace event format. */
HEARTH_API hearth_error *hearth_model_profile(const hearth_model *model, const char *format, char **json);
HEARTH_API void hearth_model_free(hearth_model *model);

/* What hearth_model_describe would say, without loading the weights. `format` is "json", or "dot" to draw the graph. */
HEARTH_API hearth_error *hearth_inspect(const char *path, const hearth_options *options, const char *format,
                                        char **text);
/* A JSON object with the `threads` and `kernels` that these options would use, and the `providers`. */
HEARTH_API hearth_error *hearth_devices(const hearth_options *options, char **json);

/* Hears how many bytes of the file are written, on the calling thread. Returns false to cancel. */
typedef bool hearth_convert_callback(uint64_t done, uint64_t total, void *user);

/* Writes a safetensors, MLX or GGUF model as the GGUF file `output`, which appears only when whole and never replaces
 * the source. `type` is "Q4_K_M", "Q4_0", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16" or "F32". Of the options, `threads`,
 * `tokenizer` and `chat_template` apply. `callback` may be NULL. */
HEARTH_API hearth_error *hearth_convert(const char *path, const char *output, const char *type,
                                        const hearth_options *options, hearth_convert_callback *callback, void *user);

/* ---- Chat in one call ---- */

typedef struct hearth_message {
    const char *role; /* "system", "user" or "assistant" */
    const char *content;
} hearth_message;

/* Receives the answer in whole characters. Returns false to end the answer there, which is no error. */
typedef bool hearth_text_callback(const char *text, size_t size, void *user);

HEARTH_API hearth_error *hearth_chat(hearth_model *model, const hearth_message *messages, size_t count,
                                     const hearth_options *options, hearth_text_callback *callback, void *user);

/* ---- Tokenizers ---- */

/* Flags for encoding and decoding. */
enum {
    HEARTH_ADD_SPECIAL = 1,   /* encoding adds what the model expects around a text, such as BOS */
    HEARTH_PARSE_SPECIAL = 2, /* encoding reads the spelling of a control token as that token */
    HEARTH_KEEP_SPECIAL = 4   /* decoding spells control tokens out instead of hiding them */
};

/* Opens only the tokenizer of a model, or a tokenizer.json, or a folder or GGUF file that holds a tokenizer alone. */
HEARTH_API hearth_error *hearth_tokenizer_open(const char *path, const hearth_options *options,
                                               hearth_tokenizer **tokenizer);
HEARTH_API hearth_error *hearth_model_tokenizer(hearth_model *model, hearth_tokenizer **tokenizer);
HEARTH_API hearth_error *hearth_tokenizer_encode(const hearth_tokenizer *tokenizer, const char *text, size_t size,
                                                 uint32_t flags, int32_t **tokens, size_t *count);
/* The text is valid UTF-8: stray bytes become U+FFFD. */
HEARTH_API hearth_error *hearth_tokenizer_decode(const hearth_tokenizer *tokenizer, const int32_t *tokens, size_t count,
                                                 uint32_t flags, char **text, size_t *size);
/* The bytes that one token stands for, which may be part of a character. They belong to the tokenizer. */
HEARTH_API hearth_error *hearth_tokenizer_piece(const hearth_tokenizer *tokenizer, int32_t token, const char **bytes,
                                                size_t *size);
/* A JSON object with the `vocabulary_size`, the `end_tokens` that the tokenizer's files name, and `special_tokens`: for
 * each name such as "bos_token", its `text` and its `id`, which is null unless the text is one token. */
HEARTH_API hearth_error *hearth_tokenizer_describe(const hearth_tokenizer *tokenizer, char **json);
HEARTH_API void hearth_tokenizer_free(hearth_tokenizer *tokenizer);

/* A chat is a JSON object: {"messages": [...], "tools": [...]}, with OpenAI's arrays. "add_generation_prompt" is true
 * unless given, and any other member becomes a variable of the template. */

HEARTH_API bool hearth_tokenizer_has_template(const hearth_tokenizer *tokenizer);
HEARTH_API hearth_error *hearth_tokenizer_render_chat(const hearth_tokenizer *tokenizer, const char *chat, char **text,
                                                      size_t *size);
/* Unlike rendering and then encoding, this keeps content plain text: a message cannot forge a turn. */
HEARTH_API hearth_error *hearth_tokenizer_encode_chat(const hearth_tokenizer *tokenizer, const char *chat,
                                                      int32_t **tokens, size_t *count);
/* Renders a chat with a Jinja template that belongs to no model. */
HEARTH_API hearth_error *hearth_template_render(const char *jinja, const char *chat, char **text, size_t *size);

/* Turns tokens into whole characters as they come. The pieces joined equal hearth_tokenizer_decode's text. */
HEARTH_API hearth_error *hearth_text_stream_create(hearth_tokenizer *tokenizer, uint32_t flags,
                                                   hearth_text_stream **stream);
#define HEARTH_NO_TOKEN (-1)
/* HEARTH_NO_TOKEN ends the text and gives what was held back. `text` may be empty, and lasts until the next call. */
HEARTH_API hearth_error *hearth_text_stream_push(hearth_text_stream *stream, int32_t token, const char **text,
                                                 size_t *size);
HEARTH_API void hearth_text_stream_free(hearth_text_stream *stream);

/* ---- Generators: the loop by hand ---- */

/* A generator holds a sequence: a prompt, then the answer so far. Changing the sequence makes all of it the prompt of
 * a new answer. The model runs only when a token or the logits are asked for, and only on tokens it has not seen.
 * Generators that ask at the same time, from different threads, share the model's steps.
 *
 * With `num_return_sequences` there are several answers, and a call that takes no index means the first. Samples grow
 * side by side. Beams appear when the search is done, best first. */
HEARTH_API hearth_error *hearth_generator_create(hearth_model *model, const hearth_options *options,
                                                 hearth_generator **generator);
HEARTH_API hearth_error *hearth_generator_append(hearth_generator *generator, const int32_t *tokens, size_t count);
/* Keeps the first `length` tokens. */
HEARTH_API hearth_error *hearth_generator_rewind(hearth_generator *generator, size_t length);
/* Replaces the sequence with a chat's tokens, and keeps the work done on their common start. The chat may have OpenAI's
 * "tool_choice" and "parallel_tool_calls". Only an answer that starts right after it has tool calls and reasoning. */
HEARTH_API hearth_error *hearth_generator_set_chat(hearth_generator *generator, const char *chat);

/* Chooses a token and adds it to the sequence. An end token finishes the answer and is not added: `token`, which may
 * be NULL, is then HEARTH_NO_TOKEN, as it always is in a beam search. */
HEARTH_API hearth_error *hearth_generator_next(hearth_generator *generator, int32_t *token);
HEARTH_API bool hearth_generator_is_done(const hearth_generator *generator);
/* The text that the last hearth_generator_next added to the answer: whole characters, and never part of a stop
 * string, the reasoning or a tool call. It may be empty, and lasts until the generator next changes. */
HEARTH_API const char *hearth_generator_text(const hearth_generator *generator, size_t *size);
/* Prompt and answer, or NULL past the last sequence (0 is the first). They last until the generator next changes. */
HEARTH_API const int32_t *hearth_generator_sequence(const hearth_generator *generator, size_t index, size_t *count);
/* The model's scores for the next token, before any penalty. They last until the generator next changes. */
HEARTH_API hearth_error *hearth_generator_logits(hearth_generator *generator, const float **logits, size_t *count);
/* Replaces them for the next choice. Neither call works after the first token of several sequences or beams. */
HEARTH_API hearth_error *hearth_generator_set_logits(hearth_generator *generator, const float *logits, size_t count);
/* Safe from any thread and from a signal handler. The running call, or else the next one that would run the model,
 * fails with HEARTH_CANCELLED. Changing the sequence withdraws a cancellation that has not yet struck. */
HEARTH_API void hearth_generator_cancel(hearth_generator *generator);

typedef struct hearth_logprob {
    int32_t token;
    float logprob; /* the model's own, before any penalty, cut or constraint */
} hearth_logprob;

typedef struct hearth_tool_call {
    const char *id;        /* for the "tool_call_id" of the result */
    const char *name;      /* of one of the chat's tools */
    const char *arguments; /* a JSON object */
} hearth_tool_call;

/* An answer so far. Its text and lists only grow. Owned by the generator; later releases may add fields at the end. */
typedef struct hearth_answer {
    hearth_string text;
    const int32_t *tokens; /* without the prompt and the end token */
    size_t token_count;
    const char *finish_reason; /* as in hearth_result */
    double score;              /* of a beam, or one of several samples: log-probability / length ^ `length_penalty` */
    /* With the `logprobs` option, a row for each token: itself, then the likeliest that stood to choose. */
    const hearth_logprob *logprobs;
    size_t logprobs_per_token;
    /* In the answer to a chat, these are taken out of the text. A call appears when it is whole. */
    hearth_string reasoning;
    const hearth_tool_call *tool_calls;
    size_t tool_call_count;
    int32_t end_token;                  /* the one that finished the answer, or else HEARTH_NO_TOKEN */
    const hearth_logprob *end_logprobs; /* its row, if there are rows */
} hearth_answer;

/* NULL past the last answer (0 is the first). It lasts until the generator next changes. */
HEARTH_API const hearth_answer *hearth_generator_answer(const hearth_generator *generator, size_t index);

/* Set `size` to sizeof(hearth_result) first: later releases may add fields at the end. */
typedef struct hearth_result {
    size_t size;
    const char *finish_reason; /* "stop", "length" or "tool_calls"; NULL until the answer is done */
    size_t prompt_tokens;
    size_t cached_tokens; /* of the prompt, those that did not need computing again */
    size_t new_tokens;
    uint64_t seed;
    const char *provider;   /* where the model runs, such as "cpu" */
    double prompt_seconds;  /* until the first token */
    double decode_seconds;  /* for the tokens after it */
    size_t decode_steps;    /* how many choices those seconds bought, an end token included */
    size_t drafted_tokens;  /* guessed ahead by speculation */
    size_t accepted_tokens; /* of those, the right ones */
} hearth_result;

HEARTH_API void hearth_generator_result(const hearth_generator *generator, hearth_result *result);
HEARTH_API void hearth_generator_free(hearth_generator *generator);

/* ---- Scoring ---- */

/* Receives the logits that follow the token at `position`. Returns false to cancel. */
typedef bool hearth_logits_callback(size_t position, const float *logits, size_t count, void *user);

/* Runs the model over the tokens, and hands over every position's logits in order. Of the options, `use_adapter`
 * applies. */
HEARTH_API hearth_error *hearth_score(hearth_model *model, const int32_t *tokens, size_t count,
                                      const hearth_options *options, hearth_logits_callback *callback, void *user);

/* ---- Sessions: any graph, on named tensors ---- */

/* The numbers are ONNX's. Later releases may add values. */
typedef enum hearth_type {
    HEARTH_FLOAT32 = 1,
    HEARTH_UINT8 = 2,
    HEARTH_INT8 = 3,
    HEARTH_UINT16 = 4,
    HEARTH_INT16 = 5,
    HEARTH_INT32 = 6,
    HEARTH_INT64 = 7,
    HEARTH_STRING = 8, /* a hearth_string, whose bytes pass through a model unchecked */
    HEARTH_BOOL = 9,   /* one byte, 0 or 1 */
    HEARTH_FLOAT16 = 10,
    HEARTH_FLOAT64 = 11,
    HEARTH_UINT32 = 12,
    HEARTH_UINT64 = 13,
    HEARTH_BFLOAT16 = 16
} hearth_type;

/* Such as "float32"; NULL for an unknown type. */
HEARTH_API const char *hearth_type_name(hearth_type type);
/* The bytes of one element; 0 for an unknown type. */
HEARTH_API size_t hearth_type_size(hearth_type type);

/* Dense, row-major elements, aligned as their type asks. A tensor owns nothing: the library reads yours in place,
 * during the call only. */
typedef struct hearth_tensor {
    const char *name;
    hearth_type type;
    size_t rank;
    const int64_t *shape;
    const void *data;
} hearth_tensor;

/* Reads a serialised ONNX TensorProto, as in a .pb file of test data. One hearth_free frees all of `tensor`. */
HEARTH_API hearth_error *hearth_tensor_parse(const void *data, size_t size, hearth_tensor **tensor);

/* An input or output of a session, which owns it. Later releases may add fields at the end. */
typedef struct hearth_port {
    const char *name;
    hearth_type type;
    bool has_shape; /* if not, the model leaves even the rank open, and `rank` is 0 */
    size_t rank;
    const int64_t *shape;        /* -1 where the size may vary */
    const char *const *symbols;  /* for each dimension a name, such as "batch", or "" */
    bool optional;               /* an input that may be left out */
    const hearth_tensor *labels; /* NULL, or what each column stands for, as int64 or strings: a classifier's classes */
} hearth_port;

/* A decoder needs only input_ids: by default the past is empty, the mask is full and the positions follow the past. */
HEARTH_API hearth_error *hearth_session_create(hearth_model *model, const hearth_options *options,
                                               hearth_session **session);
/* These list the ports: NULL once `index` is past the last. */
HEARTH_API const hearth_port *hearth_session_input(const hearth_session *session, size_t index);
HEARTH_API const hearth_port *hearth_session_output(const hearth_session *session, size_t index);
/* Takes inputs in any order, and gives the `output_count` outputs that `output_names` lists, or the first so many if
 * that is NULL. One hearth_free of `outputs` frees them with their names, shapes and data. */
HEARTH_API hearth_error *hearth_session_run(hearth_session *session, const hearth_tensor *inputs, size_t input_count,
                                            const char *const *output_names, size_t output_count,
                                            hearth_tensor **outputs);
HEARTH_API void hearth_session_free(hearth_session *session);

/* ---- Classify, embed and rerank ---- */

/* A row of results for each input, in their order. An input that cannot be run, such as a text over the model's limit,
 * fails only its own row. One hearth_free frees it all. Later releases may add fields at the end. */
typedef struct hearth_rows {
    size_t count, width;
    const float *values;           /* [count][width]; NaN in a failed row */
    const char *const *labels;     /* after classifying, [width]: what each column stands for; else NULL */
    const size_t *best;            /* after classifying, [count]: each row's highest column; else NULL */
    const size_t *order;           /* after reranking, [count]: the rows, best first and failed ones last; else NULL */
    const size_t *tokens;          /* [count]: how many the model read */
    const char *const *errors;     /* [count]: NULL, or why the row failed */
    const hearth_status *statuses; /* [count] */
} hearth_rows;

/* A row's values do not depend on the other texts of the call. A text may spell a special token such as
 * [SEP], as in transformers, except where a chat model classifies it. */

/* Gives each label's probability. A classifier has its own labels. An embedding or chat model takes yours, in the
 * `label` option, and a chat model an `aspect` too. */
HEARTH_API hearth_error *hearth_classify(hearth_model *model, const hearth_string *texts, size_t count,
                                         const hearth_options *options, hearth_rows **rows);
/* Gives each text's vector, as the model's files or `pooling`, `normalize`, `prefix` and `dimensions` say. */
HEARTH_API hearth_error *hearth_embed(hearth_model *model, const hearth_string *texts, size_t count,
                                      const hearth_options *options, hearth_rows **rows);
/* Gives one value for each text, its relevance to the query: a cross-encoder's logit, or an embedding model's cosine.
 */
HEARTH_API hearth_error *hearth_rerank(hearth_model *model, hearth_string query, const hearth_string *texts,
                                       size_t count, const hearth_options *options, hearth_rows **rows);

/* Decoded and upright, at any size up to 65,535 a side: rows from the top, with a byte for each channel. */
typedef struct hearth_image {
    const uint8_t *pixels;
    size_t width, height;
    size_t channels; /* 1 for grey or 3 for RGB; one more is alpha, which is ignored */
    size_t stride;   /* in bytes, from one row to the next; 0 if they are packed */
} hearth_image;

/* Prepares each image as the model's preprocessor_config.json says, and gives each label's probability. */
HEARTH_API hearth_error *hearth_classify_images(hearth_model *model, const hearth_image *images, size_t count,
                                                const hearth_options *options, hearth_rows **rows);

#ifdef __cplusplus
}
#endif

#endif
