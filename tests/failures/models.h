/* Folders in which every optional file changes the results, so that overlooking one shows. */
#ifndef TESTS_FAILURES_MODELS_H
#define TESTS_FAILURES_MODELS_H

/* A Llama in two safetensors shards, with a BPE tokenizer, a template and search defaults. */
const char *llama_folder(void);
/* tiny_onnx_counter as ONNX Runtime GenAI would keep it. */
const char *genai_folder(void);
/* tiny_onnx_encoder with a WordPiece vocabulary and sentence-transformers' files. */
const char *embedder_folder(void);

#endif
