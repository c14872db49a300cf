#include "kernels/panel.h"

#include "base/shuffle.h"
#include "tensor/span.h"

/* Each packer copies `count` blocks of one row into lane `row` of the panel. */
typedef void row_packer(const void *source, size_t count, size_t row, void *panel);

static void pack_16_bits(const void *source, size_t count, size_t row, void *panel) {
    for (size_t i = 0; i < count; i++)
        memcpy((uint16_t *)panel + i * HX_PANEL_ROWS + row, (const uint8_t *)source + 2 * i, 2);
}

static inline void put(const uint8_t *field, size_t row, const void *item, size_t size) {
    memcpy((uint8_t *)field + row * size, item, size);
}

static inline void pack_codes(hx_panel_block block, const uint8_t *codes, size_t row) {
    uint32_t runs[HX_RUNS], words[HX_RUNS] = {0};
    memcpy(runs, codes, sizeof runs);
#pragma GCC unroll 8
    for (size_t run = 0; run < HX_RUNS; run++) {
        size_t first = 0;
#pragma GCC unroll 3
        for (size_t i = 0; i < HX_MOST_PIECES; i++)
            if (first < block.format->bits) {
                hx_run_piece piece = hx_run_piece_at(block.format->bits, run, first);
                words[piece.word] |= (runs[run] & piece.mask) << piece.shift;
                first += piece.count;
            }
    }
    for (size_t word = 0; word < block.format->bits; word++)
        put(hx_panel_codes(block, word, 0), row, &words[word], sizeof *words);
}

/* Files and panels pair the nibbles of such a block alike. */
static inline void copy_codes(hx_panel_block block, const uint8_t *nibbles, size_t row) {
    for (size_t word = 0; word < 4; word++)
        put(hx_panel_codes(block, word, 0), row, nibbles + word * HX_CODE_WORD, HX_CODE_WORD);
}

/* `index` counts the groups of the span. */
static inline void pack_group(hx_panel_block block, const hx_span *span, size_t index, size_t row) {
    size_t group = index % block.format->groups;
    if (block.format->has_zeros)
        put(hx_panel_zeros(block, group), row, &span->zeros[group], 1);
    if (hx_has_nibble_factors(block.format)) {
        uint8_t both = (uint8_t)(span->factors[index] | span->offset_factors[index] << 4);
        put(hx_panel_factors(block, group, false), row, &both, 1);
    } else if (block.format->has_factors) {
        put(hx_panel_factors(block, group, false), row, &span->factors[index], 1);
        if (block.format->has_offsets)
            put(hx_panel_factors(block, group, true), row, &span->offset_factors[index], 1);
    }
}

static inline void pack_spans(hx_type type, const uint8_t *source, size_t count, size_t row, uint8_t *panel) {
    const hx_code_format *format = hx_code_format_of(type);
    size_t stored_bytes = hx_type_info_of(type)->block_bytes, size = hx_scale_bytes(format);
    for (; count--; source += stored_bytes, panel += HX_PANEL_ROWS * hx_span_bytes(format)) {
        hx_span span;
        hx_read_span(type, source, &span);
        for (size_t at = 0; at < hx_span_head_bytes(format); at += size)
            put(panel + HX_PANEL_ROWS * at, row, span.head + at, size);
#pragma GCC unroll 1
        for (size_t index = 0; index < format->span; index++) {
            hx_panel_block block = hx_panel_block_at(type, panel, index);
            if (format->bits == 4 && !format->has_factors)
                copy_codes(block, source + stored_bytes - (format->span - index) * (HX_CODE_BLOCK / 2), row);
            else
                pack_codes(block, span.codes[index], row);
            for (size_t group = 0; group < format->groups; group++)
                pack_group(block, &span, index * format->groups + group, row);
        }
    }
}

#define DEFINE_PACKER(name, type)                                                                                 \
    __attribute__((flatten)) static void pack_##name(const void *source, size_t count, size_t row, void *panel) { \
        pack_spans(type, source, count, row, panel);                                                              \
    }
HX_CODE_TYPES(DEFINE_PACKER)

/* One byte, or a wider number, for each of a panel's rows. */
typedef uint8_t byte_lanes __attribute__((vector_size(HX_PANEL_ROWS)));
typedef uint16_t half_of_pairs __attribute__((vector_size(HX_PANEL_ROWS)));
typedef int32_t quarter_of_words __attribute__((vector_size(HX_PANEL_ROWS)));

/* Gives each row's four bytes as a word. */
static inline void interleave(const byte_lanes codes[HX_CODE_WORD], quarter_of_words words[4]) {
    half_of_pairs pairs[2][2];
    for (size_t i = 0; i < 2; i++) {
        byte_lanes a = codes[2 * i], b = codes[2 * i + 1];
        pairs[0][i] =
            (half_of_pairs)HX_SHUFFLE(byte_lanes, a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
        pairs[1][i] =
            (half_of_pairs)HX_SHUFFLE(byte_lanes, a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
    }
    for (size_t i = 0; i < 2; i++) {
        words[2 * i] = (quarter_of_words)HX_SHUFFLE(half_of_pairs, pairs[i][0], pairs[i][1], 0, 8, 1, 9, 2, 10, 3, 11);
        words[2 * i + 1] =
            (quarter_of_words)HX_SHUFFLE(half_of_pairs, pairs[i][0], pairs[i][1], 4, 12, 5, 13, 6, 14, 7, 15);
    }
}

/* The next `count` columns of each row, up to four, as a word. The steps are those between neighbouring rows and
 * columns of the source. */
static inline void gather_words(const uint8_t *source, size_t row_step, size_t column_step, size_t row_count,
                                size_t count, uint8_t flip, quarter_of_words words[4]) {
    if (column_step == 1 && count == HX_CODE_WORD && row_count == HX_PANEL_ROWS) {
        for (size_t quarter = 0; quarter < 4; quarter++) {
            int32_t read[4];
            for (size_t i = 0; i < 4; i++)
                memcpy(&read[i], source + (4 * quarter + i) * row_step, HX_CODE_WORD);
            words[quarter] =
                (quarter_of_words)((byte_lanes)(quarter_of_words){read[0], read[1], read[2], read[3]} ^ flip);
        }
        return;
    }
    byte_lanes codes[HX_CODE_WORD] = {{0}};
    for (size_t i = 0; i < HX_CODE_WORD; i++) {
        if (i >= count)
            break;
        const uint8_t *column = source + i * column_step;
        if (row_step == 1 && row_count == HX_PANEL_ROWS) {
            memcpy(&codes[i], column, sizeof *codes);
            codes[i] ^= flip;
        } else {
            for (size_t row = 0; row < row_count; row++)
                codes[i][row] = column[row * row_step] ^ flip;
        }
    }
    interleave(codes, words);
}

static inline void pack_bytes(hx_type type, const uint8_t *restrict source, size_t row_step, size_t column_step,
                              size_t row_count, size_t columns, hx_byte_panel *restrict panel) {
    enum { NARROW = 64, FETCHED_AHEAD = 32 };
    typedef uint32_t bits __attribute__((vector_size(HX_PANEL_ROWS)));
    byte_lanes is_wide = {0};
    quarter_of_words sums[4] = {{0}}, words[4];
    for (size_t first = 0; first < columns; first += HX_CODE_WORD) {
        for (size_t i = 0; column_step > 1 && i < HX_CODE_WORD; i++)
            __builtin_prefetch(source + HX_MIN(first + i + FETCHED_AHEAD, columns - 1) * column_step);
        gather_words(source + first * column_step, row_step, column_step, row_count,
                     HX_MIN(HX_CODE_WORD, columns - first), type == HX_U8 ? 128 : 0, words);
        for (size_t quarter = 0; quarter < 4; quarter++)
            is_wide |= (byte_lanes)((byte_lanes)words[quarter] + NARROW > 2 * NARROW);
        memcpy(panel->codes[first / HX_CODE_WORD], words, sizeof words);
        for (size_t quarter = 0; quarter < 4; quarter++)
            for (int shift = 0; shift < 32; shift += 8)
                sums[quarter] += (quarter_of_words)((bits)words[quarter] << shift) >> 24;
    }
    memset(panel, 0, sizeof *panel);
    memcpy(panel->sums, sums, sizeof sums);
    quarter_of_words any = (quarter_of_words)is_wide;
    panel->is_narrow = !(any[0] | any[1] | any[2] | any[3]);
}

static inline void copy_columns(const uint8_t *source, size_t size, size_t stride, size_t row_count, size_t columns,
                                uint8_t *panel) {
    if (row_count < HX_PANEL_ROWS)
        memset(panel, 0, columns * HX_PANEL_ROWS * size);
    for (size_t column = 0; column < columns; column++)
        memcpy(panel + column * HX_PANEL_ROWS * size, source + column * stride * size, row_count * size);
}

/* The usual cases have calls of their own, in which the sizes are constants. */
__attribute__((flatten)) void hx_pack_columns(hx_type type, const void *first, size_t stride, size_t row_count,
                                              size_t columns, void *panel) {
    if (hx_type_is_byte(type) && row_count == HX_PANEL_ROWS)
        pack_bytes(type, first, 1, stride, HX_PANEL_ROWS, columns, panel);
    else if (hx_type_is_byte(type))
        pack_bytes(type, first, 1, stride, row_count, columns, panel);
    else if (type == HX_F32 && row_count == HX_PANEL_ROWS)
        copy_columns(first, sizeof(float), stride, HX_PANEL_ROWS, columns, panel);
    else
        copy_columns(first, hx_type_bytes(type, 1), stride, row_count, columns, panel);
}

enum { QUAD = 4, LINE_COLUMNS = 16, FETCHED_COLUMNS = 64 };
typedef uint32_t quad __attribute__((vector_size(QUAD * sizeof(uint32_t))));

/* Four columns of four rows, by interleaving twice. */
static inline void transpose_quads(const uint8_t *from, size_t row_bytes, uint32_t *const to[QUAD], size_t row) {
    quad rows[QUAD];
    for (size_t i = 0; i < QUAD; i++)
        memcpy(&rows[i], from + i * row_bytes, sizeof(quad));
    for (size_t round = 0; round < 2; round++) {
        quad a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = (quad){a[0], c[0], a[1], c[1]};
        rows[1] = (quad){a[2], c[2], a[3], c[3]};
        rows[2] = (quad){b[0], d[0], b[1], d[1]};
        rows[3] = (quad){b[2], d[2], b[3], d[3]};
    }
    for (size_t i = 0; i < QUAD; i++)
        memcpy(to[i] + row, &rows[i], sizeof(quad));
}

void hx_pack_taps(const void *rows, size_t row_count, size_t columns, size_t taps, void *panel) {
    size_t row_bytes = columns * sizeof(float), channels = columns / taps, place = 0;
    if (row_count < HX_PANEL_ROWS)
        memset(panel, 0, HX_PANEL_ROWS * row_bytes);
    for (size_t first = 0; first < columns; first += LINE_COLUMNS) {
        size_t count = HX_MIN(LINE_COLUMNS, columns - first), row = 0;
        const uint8_t *from = (const uint8_t *)rows + first * sizeof(float);
        uint32_t *targets[LINE_COLUMNS];
        for (size_t i = 0; i < count; i++) {
            targets[i] = (uint32_t *)panel + place * HX_PANEL_ROWS;
            place += place + channels < columns ? channels : channels + 1 - columns;
        }
        for (size_t i = 0; first + FETCHED_COLUMNS < columns && i < row_count; i++)
            __builtin_prefetch(from + i * row_bytes + FETCHED_COLUMNS * sizeof(float));
        for (; count == LINE_COLUMNS && row + QUAD <= row_count; row += QUAD)
            for (size_t i = 0; i < LINE_COLUMNS; i += QUAD)
                transpose_quads(from + row * row_bytes + i * sizeof(float), row_bytes, targets + i, row);
        for (; row < row_count; row++)
            for (size_t i = 0; i < count; i++)
                memcpy(targets[i] + row, from + row * row_bytes + i * sizeof(float), sizeof(float));
    }
}

__attribute__((flatten)) void hx_pack_panel(hx_type type, const void *rows, size_t row_count, size_t columns,
                                            void *panel) {
    if (type == HX_F32) {
        hx_pack_taps(rows, row_count, columns, 1, panel);
        return;
    }
    if (hx_type_is_byte(type)) {
        pack_bytes(type, rows, columns, 1, row_count, columns, panel);
        return;
    }
#define PACKER_ROW(name, type) [type] = pack_##name,
    static row_packer *const packers[HX_TYPE_COUNT] = {
        [HX_F16] = pack_16_bits, [HX_BF16] = pack_16_bits, HX_CODE_TYPES(PACKER_ROW)};
    enum { COLUMNS_IN_CACHE = 256 }; /* one block of a rare encoding */
    size_t row_bytes = hx_type_bytes(type, columns), block_values = hx_type_info_of(type)->block_values;
    if (row_count < HX_PANEL_ROWS)
        memset(panel, 0, hx_panel_bytes(type, columns));
    /* In their order in memory the rows arrive far sooner than in the order of packing. */
    for (size_t at = 0; at < row_count * row_bytes; at += 64)
        __builtin_prefetch((const uint8_t *)rows + at, 0, 2);
    for (size_t column = 0; column < columns; column += COLUMNS_IN_CACHE) {
        size_t offset = hx_type_bytes(type, column), blocks = HX_MIN(COLUMNS_IN_CACHE, columns - column) / block_values;
        uint8_t *part = (uint8_t *)panel + hx_panel_bytes(type, column);
        for (size_t row = 0; row < row_count; row++) {
            const uint8_t *source = (const uint8_t *)rows + row * row_bytes + offset;
            if (hx_type_is_rare(type))
                put(part, row, source, hx_type_info_of(type)->block_bytes);
            else
                packers[type](source, blocks, row, part);
        }
    }
}
