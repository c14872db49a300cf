/* JPEG, through libjpeg. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jpeglib.h>
/* Second, since the numbers of its messages depend on the library's version. */
#include <jerror.h>

#include "base/memory.h"
#include "images/decoders.h"

/* Encoders write about ten. Each costs a pass over the image, however few bytes it has. */
enum { MOST_SCANS = 200 };
enum { EXIF_MARKER = JPEG_APP0 + 1, LONGEST_MARKER = 0xFFFF, RESTART_MARKERS = 8, INKS = 4 };

typedef struct decoder {
    struct jpeg_decompress_struct jpeg; /* first, so that the callbacks find the rest */
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    hearth_error *error;
} decoder;

static _Noreturn void give_up(j_common_ptr jpeg, hearth_error *error) {
    decoder *self = (decoder *)jpeg;
    self->error = error;
    longjmp(self->escape, 1);
}

static void on_error(j_common_ptr jpeg) {
    char reason[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, reason);
    give_up(jpeg, jpeg->err->msg_code == JERR_OUT_OF_MEMORY ? hx_no_memory() : hx_refuse_picture("JPEG", reason));
}

/* Whether a scan that has run out of data loses more than the blocks up to a restart, or those of the last row. */
static bool loses_rows(const struct jpeg_decompress_struct *jpeg) {
    bool restarts = jpeg->unread_marker >= JPEG_RST0 && jpeg->unread_marker < JPEG_RST0 + RESTART_MARKERS;
    return !(restarts && jpeg->restart_interval) && jpeg->input_iMCU_row + 1 < jpeg->total_iMCU_rows;
}

/* libjpeg would fill the rest with grey. Its other warnings are about flaws that cameras commonly make. */
static void on_message(j_common_ptr jpeg, __attribute__((unused)) int level) {
    if (jpeg->err->msg_code == JWRN_JPEG_EOF)
        give_up(jpeg, hx_refuse_picture("JPEG", "it is cut short"));
    if (jpeg->err->msg_code == JWRN_HIT_MARKER && loses_rows(&((decoder *)jpeg)->jpeg))
        give_up(jpeg, hx_refuse_picture("JPEG", "a part of it is missing"));
}

static void on_progress(j_common_ptr jpeg) {
    if (((decoder *)jpeg)->jpeg.input_scan_number > MOST_SCANS)
        give_up(jpeg, hx_refuse_picture("JPEG", "it has too many scans"));
}

static unsigned find_orientation(jpeg_saved_marker_ptr marker) {
    static const char mark[] = "Exif\0";
    for (; marker; marker = marker->next)
        if (marker->data_length >= sizeof mark && memcmp(marker->data, mark, sizeof mark) == 0)
            return hx_exif_orientation(marker->data + sizeof mark, marker->data_length - sizeof mark);
    return 0;
}

/* Files hold CMYK inverted, so a colour is its ink's value times black's. The fourth byte then counts as alpha. */
static void remove_black(uint8_t *row, size_t width) {
    for (uint8_t *pixel = row; pixel < row + width * INKS; pixel += INKS)
        for (size_t i = 0; i < INKS - 1; i++)
            pixel[i] = (uint8_t)((pixel[i] * pixel[INKS - 1] + UINT8_MAX / 2) / UINT8_MAX);
}

/* The zeros that end an unfinished download would decode without a warning. libjpeg may read a few ahead. */
static size_t size_without_filling(hx_string file) {
    enum { READ_AHEAD = 16 };
    size_t size = file.size;
    while (size && !file.data[size - 1])
        size--;
    return HX_MIN(size + READ_AHEAD, file.size);
}

static hearth_error *read_pixels(decoder *self, hx_string file, hx_picture *picture) {
    j_decompress_ptr jpeg = &self->jpeg;
    if (setjmp(self->escape))
        return self->error;
    jpeg_create_decompress(jpeg);
    jpeg->progress = &self->progress;
    jpeg_mem_src(jpeg, (const unsigned char *)file.data, size_without_filling(file));
    jpeg_save_markers(jpeg, EXIF_MARKER, LONGEST_MARKER);
    jpeg_read_header(jpeg, TRUE);
    picture->orientation = find_orientation(jpeg->marker_list);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return hx_refuse_picture("JPEG", "it is neither grey, RGB nor CMYK");
    HX_TRY(hx_picture_allocate(picture, jpeg->image_width, jpeg->image_height, (size_t)jpeg->num_components));
    jpeg_start_decompress(jpeg);
    for (size_t y = 0; y < picture->height; y++) {
        JSAMPROW row = picture->pixels + y * picture->width * picture->channels;
        jpeg_read_scanlines(jpeg, &row, 1);
        if (jpeg->out_color_space == JCS_CMYK)
            remove_black(row, picture->width);
    }
    return NULL;
}

hearth_error *hx_decode_jpeg(hx_string file, hx_picture *picture) {
    decoder self = {.progress.progress_monitor = on_progress};
    self.jpeg.err = jpeg_std_error(&self.errors);
    self.errors.error_exit = on_error;
    self.errors.emit_message = on_message;
    hearth_error *error = read_pixels(&self, file, picture);
    jpeg_destroy_decompress(&self.jpeg);
    return error;
}
