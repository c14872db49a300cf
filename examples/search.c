/* Searches the .txt and .md files of a folder by meaning: search EMBEDDING_MODEL FOLDER QUERY... */
#include <dirent.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hearth.h"

enum { PASSAGE_BYTES = 600, PATH_BYTES = 1024, SHOWN = 3 };

typedef struct passage {
    char name[256], text[PASSAGE_BYTES + 1];
    size_t line, size;
} passage;

typedef struct library {
    passage *passages;
    size_t count, capacity;
} library;

static _Noreturn void stop(const char *problem, const char *subject) {
    fprintf(stderr, "%s%s\n", problem, subject);
    exit(1);
}

static void check(hearth_error *error) {
    if (error)
        stop(hearth_error_message(error), "");
}

/* ---- Reading ---- */

static passage *start_passage(library *all, const char *name, size_t line) {
    if (all->count == all->capacity) {
        all->capacity = 2 * all->capacity + 64;
        all->passages = realloc(all->passages, all->capacity * sizeof *all->passages);
        if (!all->passages)
            stop("out of memory", "");
    }
    passage *next = &all->passages[all->count++];
    *next = (passage){.line = line};
    snprintf(next->name, sizeof next->name, "%s", name);
    return next;
}

/* A passage is a paragraph. A model reads only so much, so a long one is parted: between words, or else characters. */
static void read_passages(library *all, FILE *file, const char *name) {
    passage *open = NULL;
    size_t line = 1, line_ends = 0;
    for (int c; (c = getc(file)) != EOF; line += c == '\n') {
        bool is_space = c <= ' ', starts_character = (c & 0xC0) != 0x80;
        line_ends = is_space ? line_ends + (c == '\n') : 0;
        size_t room = open ? PASSAGE_BYTES - open->size : 0;
        if (line_ends > 1 || room < (is_space ? 50U : starts_character ? 4U : 1U))
            open = NULL;
        if (is_space && (!open || open->text[open->size - 1] == ' '))
            continue;
        open = open ? open : start_passage(all, name, line);
        open->text[open->size++] = (char)(is_space ? ' ' : c);
    }
}

static void read_folder(library *all, const char *path) {
    DIR *folder = opendir(path);
    if (!folder)
        stop("cannot open the folder ", path);
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (!suffix || (strcmp(suffix, ".txt") != 0 && strcmp(suffix, ".md") != 0))
            continue;
        char name[PATH_BYTES];
        FILE *file = snprintf(name, sizeof name, "%s/%s", path, entry->d_name) < PATH_BYTES ? fopen(name, "rb") : NULL;
        if (!file)
            stop("cannot open ", name);
        read_passages(all, file, entry->d_name);
        fclose(file);
    }
    closedir(folder);
    if (!all->count)
        stop("no .txt or .md file has any text in ", path);
}

/* ---- Searching ---- */

static hearth_rows *embed_passages(hearth_model *model, const library *all) {
    hearth_string *texts = malloc(all->count * sizeof *texts);
    if (!texts)
        stop("out of memory", "");
    for (size_t i = 0; i < all->count; i++)
        texts[i] = (hearth_string){all->passages[i].text, all->passages[i].size};
    hearth_rows *vectors;
    check(hearth_embed(model, texts, all->count, NULL, &vectors));
    for (size_t i = 0; i < all->count; i++)
        if (vectors->errors[i])
            fprintf(stderr, "left out %s:%zu: %s\n", all->passages[i].name, all->passages[i].line, vectors->errors[i]);
    free(texts);
    return vectors;
}

static void search(hearth_model *model, const library *all, const hearth_rows *vectors, const char *query) {
    hearth_rows *asked;
    check(hearth_embed(model, &(hearth_string){query, strlen(query)}, 1, NULL, &asked));
    if (asked->errors[0])
        stop(asked->errors[0], "");
    struct {
        const passage *passage;
        float cosine;
    } best[SHOWN + 1] = {0};
    for (size_t row = 0; row < vectors->count; row++) {
        float cosine = 0; /* the vectors have length 1 */
        for (size_t i = 0; i < vectors->width; i++)
            cosine += asked->values[i] * vectors->values[row * vectors->width + i];
        size_t rank = SHOWN;
        for (; !isnan(cosine) && rank && (!best[rank - 1].passage || best[rank - 1].cosine < cosine); rank--)
            best[rank] = best[rank - 1];
        best[rank].passage = &all->passages[row];
        best[rank].cosine = cosine;
    }
    puts(query);
    for (size_t i = 0; i < SHOWN && best[i].passage; i++)
        printf("  %.3f  %s:%zu  %s\n", (double)best[i].cosine, best[i].passage->name, best[i].passage->line,
               best[i].passage->text);
    hearth_free(asked);
}

int main(int argc, char **argv) {
    if (argc < 4) {
        fputs("usage: search MODEL FOLDER QUERY...\n", stderr);
        return 2;
    }
    library all = {0};
    read_folder(&all, argv[2]);

    hearth_options *options;
    hearth_model *model;
    check(hearth_options_create(&options));
    check(hearth_options_set(options, "normalize", "true"));
    check(hearth_model_open(argv[1], options, &model));
    hearth_rows *vectors = embed_passages(model, &all);
    for (int i = 3; i < argc; i++)
        search(model, &all, vectors, argv[i]);

    hearth_free(vectors);
    hearth_model_free(model);
    hearth_options_free(options);
    free(all.passages);
    return 0;
}
