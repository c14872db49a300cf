#include "text/tokenizer/gguf_presets.h"

#include "base/memory.h"

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define LEAD "[^\\r\\n\\p{L}\\p{N}]?"
#define SPACES "\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"
#define WORDS(number) CONTRACTION "|" LEAD "\\p{L}+|" number "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|" SPACES
#define UPPER "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define LOWER "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define CASED_WORDS(ending, number)                                                \
    LEAD UPPER "*" LOWER "+" ending "|" LEAD UPPER "+" LOWER "*" ending "|" number \
               "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|" SPACES
#define THREE_DIGITS "\\p{N}{1,3}"

static const char llama3[] = WORDS(THREE_DIGITS);
static const char qwen2[] = WORDS("\\p{N}");
static const char minicpm5[] = WORDS("\\p{N}+");
static const char qwen35[] = CONTRACTION "|" LEAD "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" SPACES;
static const char gpt4o[] = CASED_WORDS(CONTRACTION "?", THREE_DIGITS);
static const char tekken[] = CASED_WORDS("", "\\p{N}");
static const char deepseek3[] =
    "[!-/:-@\\[-`{-~][A-Za-z]+|[^\\r\\n\\p{L}\\p{P}\\p{S}]?[\\p{L}\\p{M}]+| ?[\\p{P}\\p{S}]+[\\r\\n]*|" SPACES;
static const char deepseek3_cjk[] = "[\\x{4E00}-\\x{9FA5}\\x{3040}-\\x{30FF}]+";
static const char deepseek_cjk[] = "[\\x{800}-\\x{9FA5}\\x{AC00}-\\x{D7FF}]+";
static const char deepseek_punctuation[] =
    "\\s?[!-/:-~\\x{FF01}-\\x{FF0F}\\x{FF1A}-\\x{FF5E}\\x{2018}-\\x{201F}\\x{3000}-\\x{3002}]+";
static const char deepseek_letters[] =
    "\\s?["
    "A-Za-z\\x{B5}\\x{C0}-\\x{D6}\\x{D8}-\\x{F6}\\x{F8}-\\x{1BA}\\x{1BC}-\\x{1BF}\\x{1C4}-\\x{293}\\x{295}-\\x{2AF}"
    "\\x{370}-\\x{373}\\x{376}\\x{377}\\x{37B}-\\x{37D}\\x{37F}\\x{386}\\x{388}-\\x{38A}\\x{38C}\\x{38E}-\\x{3A1}"
    "\\x{3A3}-\\x{3F5}\\x{3F7}-\\x{481}\\x{48A}-\\x{52F}\\x{531}-\\x{556}\\x{10A0}-\\x{10C5}\\x{13A0}-\\x{13F5}"
    "\\x{13F8}-\\x{13FD}\\x{1C90}-\\x{1CBA}\\x{1CBD}-\\x{1CBF}\\x{1D00}-\\x{1D2B}\\x{1D6B}-\\x{1D77}"
    "\\x{1D79}-\\x{1D9A}\\x{1E00}-\\x{1F15}\\x{1F18}-\\x{1F1D}\\x{1F20}-\\x{1F45}\\x{1F48}-\\x{1F4D}"
    "\\x{1F50}-\\x{1F57}\\x{1F59}\\x{1F5B}\\x{1F5D}\\x{1F5F}-\\x{1F7D}\\x{1F80}-\\x{1FB4}\\x{1FB6}-\\x{1FBC}\\x{1FBE}"
    "\\x{1FC2}-\\x{1FC4}\\x{1FC6}-\\x{1FCC}\\x{1FD0}-\\x{1FD3}\\x{1FD6}-\\x{1FDB}\\x{1FE0}-\\x{1FEC}"
    "\\x{1FF2}-\\x{1FF4}\\x{1FF6}-\\x{1FFC}\\x{2102}\\x{2107}\\x{210A}-\\x{2113}\\x{2115}\\x{2119}-\\x{211D}\\x{2124}"
    "\\x{2126}\\x{2128}\\x{212A}-\\x{212D}\\x{212F}-\\x{2134}\\x{2139}\\x{213C}-\\x{213F}\\x{2145}-\\x{2149}\\x{214E}"
    "\\x{2183}\\x{2184}\\x{2C00}-\\x{2C7B}\\x{2C7E}-\\x{2CE4}\\x{2CEB}-\\x{2CEE}\\x{2CF2}\\x{2CF3}\\x{A640}-\\x{A66D}"
    "\\x{A680}-\\x{A69B}\\x{A722}-\\x{A76F}\\x{A771}-\\x{A787}\\x{A78B}-\\x{A78E}\\x{AB70}-\\x{ABBF}"
    "\\x{FB00}-\\x{FB06}\\x{FB13}-\\x{FB17}\\x{FF21}-\\x{FF3A}\\x{FF41}-\\x{FF5A}\\x{10400}-\\x{1044F}"
    "\\x{104B0}-\\x{104D3}\\x{104D8}-\\x{104FB}\\x{10C80}-\\x{10CB2}\\x{10CC0}-\\x{10CF2}\\x{118A0}-\\x{118DF}"
    "\\x{1E900}-\\x{1E943}"
    "]+";

/* A step is a regular expression whose matches are isolated, or one of these. */
static const char BYTES[] = "ByteLevel", DIGIT[] = "Digits, each", DIGITS[] = "Digits", PUNCTUATION[] = "Punctuation";

enum { NFC = 1, WHOLE_WORDS = 2, BOS = 4, MAX_STEPS = 7 };

static const struct preset {
    const char *names; /* with spaces between them */
    unsigned features;
    const char *steps[MAX_STEPS];
} presets[] = {
    {"llama-bpe llama3 llama-v3 falcon3 falcon-h1 lfm2", WHOLE_WORDS | BOS, {llama3, BYTES}},
    {"glm4", WHOLE_WORDS, {llama3, BYTES}},
    {"dbrx smaug-bpe chatglm-bpe", 0, {llama3, BYTES}},
    {"qwen2 deepseek-r1-qwen", NFC, {qwen2, BYTES}},
    {"stablelm2 megrez hunyuan", 0, {qwen2, BYTES}},
    {"qwen35", NFC, {qwen35, BYTES}},
    {"gpt-2 phi-2 mpt olmo modern-bert roberta-bpe exaone4 granite-docling", 0, {HX_GPT2_PATTERN, BYTES}},
    {"smollm starcoder refact command-r exaone", 0, {DIGIT, HX_GPT2_PATTERN, BYTES}},
    {"gpt-4o llama4", 0, {gpt4o, BYTES}},
    {"tekken pixtral", WHOLE_WORDS | BOS, {tekken, BYTES}},
    {"minicpm5", WHOLE_WORDS, {THREE_DIGITS, minicpm5, BYTES}},
    {"falcon", 0, {PUNCTUATION, HX_GPT2_PATTERN, BYTES, DIGITS, "[0-9][0-9][0-9]"}},
    {"deepseek-llm",
     0,
     {"[\\r\\n]", deepseek_letters, deepseek_punctuation, "(?<!\\s)\\s+$", deepseek_cjk, DIGITS, BYTES}},
    {"deepseek-coder", 0, {"[\\r\\n]", "\\s?\\p{L}+", "\\s?\\p{P}+", deepseek_cjk, DIGIT, BYTES}},
    {"deepseek-v3", 0, {THREE_DIGITS, deepseek3_cjk, deepseek3, BYTES}},
};

static const struct preset *find_preset(hx_string name) {
    for (size_t i = 0; i < HX_COUNT(presets); i++) {
        for (hx_string names = hx_string_of(presets[i].names); names.size > 0;)
            if (hx_string_equal(hx_string_split(&names, ' '), name))
                return &presets[i];
    }
    return NULL;
}

hx_string hx_gguf_preset_at(size_t index) {
    hx_string names = hx_string_of(index < HX_COUNT(presets) ? presets[index].names : "");
    return hx_string_split(&names, ' ');
}

static hearth_error *add_step(hx_pre_tokenizer *pre_tokenizer, const char *source) {
    hx_pre_tokenizer_step step = {.kind = HX_PRE_SPLIT,
                                  .behavior = source == DIGIT ? HX_SPLIT_ISOLATED : HX_SPLIT_CONTIGUOUS};
    if (source == BYTES)
        step.kind = HX_PRE_SPELL_BYTES;
    else if (source == DIGIT || source == DIGITS)
        step.pattern.characters = &hx_numeric_characters;
    else if (source == PUNCTUATION)
        step.pattern.characters = &hx_punctuation_characters;
    else
        return hx_pre_tokenizer_add_regex(pre_tokenizer, source);
    return hx_pre_tokenizer_add(pre_tokenizer, step);
}

hearth_error *hx_apply_gguf_preset(hx_tokenizer *tokenizer, hx_string name, bool *adds_bos) {
    const struct preset *preset = find_preset(name);
    if (!preset)
        return hx_error(HEARTH_UNSUPPORTED, "the pre-tokenizer \"%.*s\" is not supported", HX_QUOTE(name));
    if (preset->features & NFC)
        HX_TRY(
            hx_normalizer_add(&tokenizer->normalizer, (hx_normalizer_step){.kind = HX_NORMALIZE_FORM, .form = HX_NFC}));
    for (size_t i = 0; i < MAX_STEPS && preset->steps[i]; i++)
        HX_TRY(add_step(&tokenizer->pre_tokenizer, preset->steps[i]));
    tokenizer->bpe.takes_whole_words = preset->features & WHOLE_WORDS;
    tokenizer->decoder.byte_level = true;
    *adds_bos = preset->features & BOS;
    return NULL;
}
