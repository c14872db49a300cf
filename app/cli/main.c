#include "cli/arguments.h"
#include "cli/help.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/profile.h"
#include "cli/progress.h"
#include "cli/settings.h"
#include "cli/spelling.h"
#include "cli/system.h"

enum { EXIT_FAILED = 1, EXIT_WRONG_INPUT = 2, EXIT_BAD_MODEL = 3 };

static int exit_code(const hearth_error *error) {
    switch (hearth_error_status(error)) {
    case HEARTH_INVALID_INPUT:
    case HEARTH_CONTEXT_EXCEEDED:
        return EXIT_WRONG_INPUT;
    case HEARTH_NOT_FOUND:
    case HEARTH_DAMAGED:
    case HEARTH_UNSUPPORTED:
        return EXIT_BAD_MODEL;
    case HEARTH_CANCELLED:
        return HX_EXIT_INTERRUPTED;
    default:
        return EXIT_FAILED;
    }
}

static hearth_error *dispatch(char *const *words, size_t count, hx_call *call) {
    HX_TRY(hx_arguments_parse(words, count, call));
    if (call->json)
        hx_interrupt_use_json();
    if (hx_flag_text(call, "version")) {
        hx_show_version(call);
        return NULL;
    }
    if (hx_flag_text(call, "help"))
        return hx_show_help(call, call->command);
    if (!call->command)
        return hx_refuse_no_command();
    /* Help must not depend on a sound HEARTH_CONFIG. */
    if (call->command != &hx_command_help)
        HX_TRY(hx_settings_apply(call));
    HX_TRY(hx_prepare_profile(call));
    return call->command->run(call);
}

static void print_json(const hx_json_writer *writer) {
    hx_print_string((hx_string){writer->buffer.data, writer->buffer.size});
    hx_print("\n");
}

static void print_error_json(const hearth_error *error) {
    hx_json_writer writer = {0};
    hx_buffer spelled = {0};
    hx_json_begin_object(&writer, NULL);
    hx_json_begin_object(&writer, "error");
    hx_json_put_text(&writer, "code", hearth_error_code(error));
    hx_json_put_text(&writer, "message", hx_spell_flags(hearth_error_message(error), &spelled));
    hx_json_end_object(&writer);
    hx_json_end_object(&writer);
    print_json(&writer);
    hx_buffer_free(&spelled);
    hx_buffer_free(&writer.buffer);
}

int main(int count, char **words) {
    hx_system_start(hx_interrupt_handle);
    hx_call call = {0};
    hearth_error *error = hx_system_read_arguments(&call.arena, &count, &words);
    if (!error)
        error = dispatch(words + 1, count > 1 ? (size_t)count - 1 : 0, &call);
    if (!error)
        error = hx_buffer_check(&call.result.buffer);

    /* From here Ctrl-C could only add a second JSON value. */
    hx_interrupt_catch(NULL);
    hx_progress_clear();
    if (call.json && error && !call.result_stands)
        print_error_json(error);
    else if (call.json)
        print_json(&call.result);
    if (!error)
        error = hx_print_error();
    if (error)
        hx_note_error(error);

    int code = error ? exit_code(error) : 0;
    hearth_error_free(error);
    hearth_options_free(call.options);
    hx_buffer_free(&call.result.buffer);
    hx_arena_free(&call.arena);
    return code;
}
