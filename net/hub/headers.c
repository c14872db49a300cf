#include "hub/headers.h"

#include <string.h>

#include "base/memory.h"
#include "base/os/mapping.h"
#include "formats/content.h"
#include "formats/gguf.h"
#include "formats/protobuf.h"
#include "hub/remote.h"

enum {
    WINDOW = 64 << 10,         /* the least that is worth a request */
    LARGEST_HEADER = 256 << 20 /* beyond this the file is taken for damaged */
};

typedef struct sparse_file {
    hx_http_sink sink;
    hx_hub *hub;
    const hx_hub_snapshot *snapshot;
    const hx_hub_file *remote;
    hx_net_file file;
    hx_mapping view;     /* which sees later writes */
    uint64_t start, end; /* the last stretch that was fetched without a gap */
    uint64_t fetched;
} sparse_file;

/* ---- Ranges ---- */

static hearth_error *write_part(hx_http_sink *sink, const char *data, size_t size) {
    return hx_net_file_write(&((sparse_file *)sink)->file, sink->size, data, size);
}

static hearth_error *keep_parts(hx_http_sink *sink) {
    (void)sink;
    return NULL;
}

/* Makes these bytes real, as far as the file goes. A stretch that keeps growing is read further and further ahead. */
static hearth_error *need(sparse_file *f, uint64_t start, uint64_t size) {
    uint64_t total = f->remote->size, end = start < total && size < total - start ? start + size : total;
    if (start >= end || (start >= f->start && end <= f->end))
        return NULL;
    if (start < f->start || start > f->end)
        f->start = f->end = start;
    uint64_t ahead = HX_MAX(WINDOW, (f->end - f->start) / 2);
    f->sink = (hx_http_sink){.size = f->end, .write = write_part, .restart = keep_parts};
    f->sink.end = HX_MIN(total, HX_MAX(end, f->end + ahead));
    f->fetched += f->sink.end - f->end;
    if (f->fetched > LARGEST_HEADER)
        return hx_error(HEARTH_UNSUPPORTED, "%s is no model, or has too long a header to read from afar; pull it first",
                        f->remote->path);
    HX_TRY(hx_hub_get_file(f->hub, f->snapshot, f->remote, &f->sink));
    f->end = f->sink.end;
    return NULL;
}

static hx_string bytes_of(const sparse_file *f, uint64_t start, uint64_t end) {
    return (hx_string){(const char *)f->view.data + start, (size_t)(end - start)};
}

/* ---- Formats. What is damaged is left for the inspection to report. ---- */

/* These few numbers are part of the model's description. */
static hearth_error *fetch_rope_factors(sparse_file *f) {
    hx_gguf gguf;
    hx_tensor_index index = {0};
    hearth_error *error = NULL;
    bool is_sound = !hx_hub_failed(f->hub, hx_gguf_read(f->view.data, f->view.size, &gguf, &index));
    for (size_t i = 0; is_sound && !error && i < index.count; i++)
        if (hx_string_starts_with(hx_string_of(index.tensors[i].name), "rope_"))
            error = need(f, (uint64_t)(index.tensors[i].data - f->view.data), index.tensors[i].size);
    hx_gguf_free(&gguf);
    hx_tensor_index_free(&index);
    return error;
}

/* The header does not tell its length, so more is fetched until it can be read. */
static hearth_error *fetch_gguf(sparse_file *f) {
    while (f->end < f->remote->size) {
        hx_gguf gguf;
        hx_tensor_index index = {0};
        hx_hub_failed(f->hub, hx_gguf_read(f->view.data, (size_t)f->end, &gguf, &index));
        bool needs_more = gguf.is_header_cut;
        hx_gguf_free(&gguf);
        hx_tensor_index_free(&index);
        if (!needs_more)
            break;
        HX_TRY(need(f, 0, HX_MAX(f->end + 1, 16 * (uint64_t)WINDOW)));
    }
    return fetch_rope_factors(f);
}

/* Walks a message, and leaves out the large values of ModelProto.graph.initializer.raw_data. */
static hearth_error *fetch_onnx(sparse_file *f, uint64_t at, uint64_t end, size_t depth) {
    static const uint64_t way_to_weights[] = {7, 5, 9};
    enum { LONGEST_START = 20 };
    while (at < end) {
        HX_TRY(need(f, at, LONGEST_START));
        hx_string rest = bytes_of(f, at, end);
        hx_field field;
        if (!hx_protobuf_field(&rest, &field))
            break;
        uint64_t next = end - rest.size, content = next - field.bytes.size;
        if (field.number != way_to_weights[depth] || field.bytes.size < WINDOW)
            HX_TRY(need(f, content, field.bytes.size));
        else if (depth + 1 < HX_COUNT(way_to_weights))
            HX_TRY(fetch_onnx(f, content, next, depth + 1));
        at = next;
    }
    return NULL;
}

static hearth_error *fetch_header(sparse_file *f) {
    HX_TRY(need(f, 0, WINDOW));
    hx_content content = hx_content_of(bytes_of(f, 0, f->end));
    if (content == HX_CONTENT_SAFETENSORS)
        return need(f, sizeof(uint64_t), hx_little_endian(f->view.data, sizeof(uint64_t)));
    if (content == HX_CONTENT_ONNX)
        return fetch_onnx(f, 0, f->remote->size, 0);
    return content == HX_CONTENT_GGUF ? fetch_gguf(f) : NULL;
}

/* ---- Files ---- */

static hearth_error *fill(sparse_file *f, const char *path, bool is_own) {
    hx_string name = hx_string_of(hx_path_name(path));
    HX_TRY(hx_net_file_resize(&f->file, f->remote->size));
    if (hx_string_ends_with(name, ".json"))
        return hx_string_is(name, "tokenizer.json") || hx_string_is(name, "vocab.json") ? NULL
                                                                                        : need(f, 0, f->remote->size);
    if (!is_own && !hx_string_ends_with(name, ".gguf") && !hx_string_ends_with(name, ".safetensors"))
        return NULL;
    HX_TRY(hx_mapping_open(path, HX_MAP, &f->view));
    return f->view.size ? fetch_header(f) : NULL;
}

static hearth_error *fetch_file(hx_hub *hub, const hx_hub_variant *variant, const hx_hub_file *file) {
    sparse_file f = {.hub = hub, .snapshot = variant->snapshot, .remote = file};
    const char *path = hx_hub_snapshot_path(hub, variant->snapshot, file->path);
    const char *folder = hx_path_parent(&hub->arena, path);
    HX_TRY(folder ? hx_hub_check(hub) : hx_no_memory());
    HX_TRY(hx_folder_create(folder));
    HX_TRY(hx_net_file_open(path, &f.file));
    hearth_error *error = fill(&f, path, !strcmp(file->path, variant->file->path));
    hx_mapping_close(&f.view);
    hx_net_file_close(&f.file);
    return error;
}

static hearth_error *fetch_files(hx_hub *hub, const hx_hub_variant *variant) {
    char *folder = hx_arena_format(&hub->arena, "%s/hearth-XXXXXX", hx_net_temporary_folder());
    HX_TRY(folder ? hx_net_make_unique_folder(folder) : hx_no_memory());
    hub->cache = hub->temporary = folder;
    /* If it is an index, it names the other parts. */
    HX_TRY(fetch_file(hub, variant, variant->file));
    hx_hub_parts parts;
    HX_TRY(hx_hub_require_parts(hub, variant, &parts));
    for (size_t i = 0; i + 1 < parts.files.count; i++)
        HX_TRY(fetch_file(hub, variant, &parts.files.items[i]));
    return hx_hub_check(hub);
}

hearth_error *hx_hub_fetch_headers(hx_hub *hub, const hx_hub_variant *variant) {
    return hx_hub_cure(fetch_files(hub, variant), "name a folder for temporary files in TMPDIR");
}

hearth_error *hx_hub_drop_headers(hx_hub *hub, const hearth_hub_model *model, hearth_error *error) {
    if (!hub->temporary)
        return error;
    hx_net_remove_tree(hub->temporary);
    hx_string message = hx_string_of(error ? hearth_error_message(error) : "");
    if (!model->path || !hx_string_starts_with(message, model->path))
        return error;
    hearth_error *named = hx_error(hearth_error_status(error), "%s%s", model->name, message.data + strlen(model->path));
    hearth_error_free(error);
    return named;
}
