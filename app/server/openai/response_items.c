#include "server/openai/response_items.h"

#include "server/logprobs.h"

hx_string hx_item_text(const hx_item *item, const hx_item_source *source) {
    const hearth_answer *answer = source->answers->items[0];
    if (item->kind == HX_ITEM_CALL)
        return hx_string_of(answer->tool_calls[item->start].arguments);
    const char *whole = item->kind == HX_ITEM_MESSAGE ? answer->text.data : answer->reasoning.data;
    return (hx_string){item->end > item->start ? whole + item->start : "", item->end - item->start};
}

void hx_item_put_logprobs(hx_json_writer *out, const hx_item *item, const hx_item_source *source, size_t first) {
    hx_logprob_put_rows(out, "logprobs", source->answers, source->answers->items[0], source->progress.rows, first,
                        item->end_row);
}

void hx_item_put_part(hx_json_writer *out, const char *key, const hx_item *item, const hx_item_source *source) {
    hx_json_begin_object(out, key);
    hx_json_put_text(out, "type", item->kind == HX_ITEM_MESSAGE ? "output_text" : "reasoning_text");
    hx_json_put_string(out, "text", hx_item_text(item, source));
    if (item->kind == HX_ITEM_MESSAGE) {
        hx_json_begin_array(out, "annotations");
        hx_json_end_array(out);
        hx_item_put_logprobs(out, item, source, item->first_row);
    }
    hx_json_end_object(out);
}

static void put_call_members(hx_json_writer *out, const hx_item *item, const hx_item_source *source) {
    const hearth_tool_call *call = &source->answers->items[0]->tool_calls[item->start];
    hx_json_put_text(out, "call_id", call->id);
    hx_json_put_text(out, "name", call->name);
    hx_json_put_text(out, "arguments", item->status ? call->arguments : "");
}

static void put_text_members(hx_json_writer *out, const hx_item *item, const hx_item_source *source) {
    if (item->kind == HX_ITEM_MESSAGE) {
        hx_json_put_text(out, "role", "assistant");
    } else {
        hx_json_begin_array(out, "summary");
        hx_json_end_array(out);
    }
    hx_json_begin_array(out, "content");
    if (item->status)
        hx_item_put_part(out, NULL, item, source);
    hx_json_end_array(out);
}

void hx_item_put(hx_json_writer *out, const char *key, const hx_item *item, const hx_item_source *source) {
    static const char *const types[] = {"reasoning", "message", "function_call"};
    hx_json_begin_object(out, key);
    hx_json_put_text(out, "id", item->id.text);
    hx_json_put_text(out, "type", types[item->kind]);
    hx_json_put_text(out, "status", item->status ? item->status : "in_progress");
    (item->kind == HX_ITEM_CALL ? put_call_members : put_text_members)(out, item, source);
    hx_json_end_object(out);
}
