#include "cli/man_page.h"

#include <string.h>

#include "cli/arguments.h"
#include "cli/listing.h"
#include "cli/spelling.h"

static const char opening[] = ".nh\n"
                              ".ad l\n"
                              ".SH NAME\n"
                              "hearth \\- run AI models on this device\n"
                              ".SH SYNOPSIS\n"
                              ".B hearth\n"
                              "COMMAND [ARGUMENTS] [FLAGS]\n"
                              ".SH DESCRIPTION\n"
                              "Hearth runs chat models, classifiers, embedders and ONNX graphs.\n"
                              "A MODEL is a GGUF or ONNX file, a model's folder, ollama:name[:tag],\n"
                              "or a hub name (owner/repo[@revision][:choice]), which is downloaded once.\n"
                              ".PP\n"
                              "Results go to stdout, and progress, notices and errors to stderr.\n"
                              "A FILE of \\- is stdin.\n"
                              "Flags go anywhere on the line, and \\-\\- ends them.\n"
                              "Every command takes these:\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B HEARTH_CACHE\nThe folder of Hearth's own caches\n"
    ".TP\n.B HEARTH_CONFIG\nA JSON file of options, which flags override\n"
    ".TP\n.B HEARTH_API_KEY\nThe key that the server's clients must send\n"
    ".TP\n.B HEARTH_REMOTE_KEY\nThe key of a remote model\n"
    ".TP\n.B HF_HOME, HF_HUB_CACHE, HF_TOKEN, HF_ENDPOINT, HF_HUB_OFFLINE\nAs for the hub's own tools\n"
    ".TP\n.B OLLAMA_MODELS\nOllama's store\n"
    ".TP\n.B NO_COLOR\nNo colour on the terminal\n"
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone\n"
    ".TP\n.B 1\nFailed while running\n"
    ".TP\n.B 2\nWrong usage or input\n"
    ".TP\n.B 3\nThe model is missing, damaged or unsupported\n"
    ".TP\n.B 130\nInterrupted\n"
    ".SH EXAMPLES\n"
    ".nf\n"
    "hearth run HuggingFaceTB/SmolLM2\\-135M\\-Instruct\n"
    "git diff | hearth run model.gguf \"Describe this change\"\n"
    "hearth serve model.gguf \\-\\-port 8484\n"
    ".fi\n";

/* Escaped, so that roff shows it as it is and a flag can be copied. */
static void append_plain(hx_buffer *page, const char *text) {
    for (; *text; text++) {
        bool starts_line = page->size && page->data[page->size - 1] == '\n';
        if (*text == '.' && starts_line)
            hx_buffer_append_text(page, "\\&");
        const char *escape = *text == '-' ? "\\-" : *text == '\\' ? "\\e" : *text == '\'' ? "\\(aq" : NULL;
        hx_buffer_append(page, escape ? escape : text, escape ? strlen(escape) : 1);
    }
}

static void append_entry(hx_buffer *page, const char *dashes, const hx_flag *flag) {
    hx_buffer_append_text(page, ".TP\n\\fB");
    append_plain(page, dashes);
    append_plain(page, flag->name);
    hx_buffer_format(page, flag->value ? "\\fR \\fI%s\\fR\n" : "\\fR\n", flag->value);
    append_plain(page, flag->help);
    hx_buffer_append_byte(page, '\n');
}

static void append_flags(hx_buffer *page, const hx_flag *flags) {
    for (; flags && flags->name; flags++)
        append_entry(page, "--", flags);
}

static void append_command(hx_buffer *page, const hx_command *command) {
    hx_buffer_format(page, ".SS hearth %s%s", command->name, *command->usage ? " " : "");
    append_plain(page, command->usage);
    hx_buffer_append_byte(page, '\n');
    append_plain(page, command->summary);
    hx_buffer_append_text(page, ".\n");
    append_plain(page, command->details ? command->details : "");
    append_flags(page, command->flags);
}

static void append_options(hx_buffer *page, const char *title, hearth_option_scope scope) {
    hx_buffer_format(page, ".SH %s\n.B hearth help\nCOMMAND lists those that a command uses.\n", title);
    const hearth_option_info *option;
    for (size_t i = 0; (option = hearth_option_at(i)); i++) {
        if (option->scope != scope)
            continue;
        hx_buffer help = {0};
        hx_append_option_help(&help, option);
        hx_flag_name name = hx_flag_name_of(option->name);
        hx_flag flag = {name.text, hx_option_placeholder(option), hx_buffer_text(&help)};
        append_entry(page, flag.value ? "--" : "--[no-]", &flag);
        page->failed |= help.failed;
        hx_buffer_free(&help);
    }
}

void hx_append_man_page(hx_buffer *page) {
    hx_buffer_format(page, ".TH HEARTH 1 \"\" \"Hearth %s\" \"User Commands\"\n%s", hearth_version(), opening);
    append_flags(page, hx_common_flags);
    hx_buffer_append_text(page, ".SH COMMANDS\n");
    for (const hx_command *const *command = hx_commands; *command; command++)
        append_command(page, *command);
    append_options(page, "GENERATION AND TASK OPTIONS", HEARTH_SCOPE_CALL);
    append_options(page, "MODEL OPTIONS", HEARTH_SCOPE_MODEL);
    hx_buffer_append_text(page, closing);
}
