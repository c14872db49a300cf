/* Answers a question here or remotely, as the arguments say: service ROUTE MODEL URL REMOTE_MODEL QUESTION */
#include <stdio.h>

#include "hearth_net.h"

static void tell_source(const char *source, void *user) {
    (void)user;
    printf("[%s] ", source);
}

static bool print_rest(size_t index, const hearth_answer *answer, void *user) {
    (void)index;
    size_t *printed = user;
    *printed += fwrite(answer->text.data + *printed, 1, answer->text.size - *printed, stdout);
    return fflush(stdout) == 0;
}

/* A program with a JSON library would use that. False if the question is too long. */
static bool write_chat(const char *question, char *chat, size_t capacity) {
    enum { RESERVE = 16 }; /* for one more escape, and the end */
    size_t size = (size_t)snprintf(chat, capacity, "{\"messages\": [{\"role\": \"user\", \"content\": \"");
    for (; *question && size + RESERVE < capacity; question++) {
        unsigned char byte = (unsigned char)*question;
        bool needs_escape = byte < ' ' || byte == '"' || byte == '\\';
        size += (size_t)snprintf(chat + size, capacity - size, needs_escape ? "\\u%04x" : "%c", byte);
    }
    snprintf(chat + size, capacity - size, "\"}]}");
    return !*question;
}

int main(int argc, char **argv) {
    char chat[1 << 14];
    if (argc != 6 || !write_chat(argv[5], chat, sizeof chat)) {
        fputs("usage: service ROUTE MODEL URL REMOTE_MODEL SHORT_QUESTION\n", stderr);
        return 2;
    }
    size_t printed = 0;
    hearth_service_settings where = {
        .size = sizeof where, .route = argv[1], .model = argv[2], .remote = argv[3], .remote_model = argv[4]};
    hearth_request_settings how = {
        .size = sizeof how, .on_source = tell_source, .on_answer = print_rest, .user = &printed};
    hearth_service *service;
    hearth_request *request = NULL;
    hearth_error *error = hearth_service_create(&where, &service);
    if (!error)
        error = hearth_request_create(service, &how, &request);
    if (!error)
        error = hearth_request_chat(request, chat);
    hearth_request_free(request);
    hearth_service_free(service);
    if (error) {
        fprintf(stderr, "%s\n", hearth_error_message(error));
        hearth_error_free(error);
        return 1;
    }
    putchar('\n');
    return 0;
}
