/* A smart inbox: labels one column of a UTF-8 CSV file, and nothing leaves the machine.
 *
 *     inbox CLASSIFIER feedback.csv message
 *     inbox CHAT_MODEL feedback.csv message '{"aspect": "sentiment", "label": ["positive", "negative"]}'
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hearth.h"

enum { BATCH = 64 }; /* the texts of one call run packed */

static _Noreturn void stop(const char *problem, const char *subject) {
    fprintf(stderr, "%s%s\n", problem, subject);
    exit(1);
}

static void check(hearth_error *error) {
    if (error)
        stop(hearth_error_message(error), "");
}

/* ---- CSV ---- */

typedef struct csv {
    FILE *file;
    int delimiter; /* 0 until the header shows it */
    bool row_ended;
} csv;

static bool take(csv *in, int wanted) {
    int c = getc(in->file);
    if (c != wanted)
        ungetc(c, in->file);
    return c == wanted;
}

/* The caller frees the cell. */
static char *read_cell(csv *in) {
    char *cell = NULL;
    bool quoted = take(in, '"');
    for (size_t size = 0;;) {
        if (size % 256 == 0 && !(cell = realloc(cell, size + 256)))
            stop("out of memory", "");
        int c = getc(in->file);
        if (quoted && c == '"' && !(quoted = take(in, '"')))
            continue;
        if (!quoted && !in->delimiter && (c == ',' || c == ';' || c == '\t'))
            in->delimiter = c;
        if (c == '\r' && (take(in, '\n') || !quoted))
            c = '\n';
        in->row_ended = c == EOF || (!quoted && c == '\n');
        if (in->row_ended || (!quoted && c == in->delimiter)) {
            cell[size] = 0;
            return cell;
        }
        cell[size++] = (char)(c == '\n' ? ' ' : c);
    }
}

static size_t read_header(csv *in, const char *name) {
    size_t column = SIZE_MAX;
    if (take(in, 0xEF) && !(take(in, 0xBB) && take(in, 0xBF))) /* a byte-order mark */
        stop("save the file as UTF-8", "");
    for (size_t i = 0; !in->row_ended; i++) {
        char *title = read_cell(in);
        column = strcmp(title, name) == 0 ? i : column;
        free(title);
    }
    if (column == SIZE_MAX)
        stop("the first line of the file names no column ", name);
    in->delimiter = in->delimiter ? in->delimiter : '\n';
    return column;
}

/* The row's cell in that column, for free; NULL if it has no text there. */
static char *read_row(csv *in, size_t column) {
    char *kept = NULL;
    in->row_ended = false;
    for (size_t i = 0; !in->row_ended; i++) {
        char *cell = read_cell(in);
        if (i == column && cell[strspn(cell, " \t")])
            kept = cell;
        else
            free(cell);
    }
    return kept;
}

/* ---- Labelling ---- */

static void label(hearth_model *model, char *const *cells, size_t count) {
    hearth_string texts[BATCH] = {0};
    for (size_t i = 0; i < count; i++)
        texts[i] = (hearth_string){cells[i], strlen(cells[i])};
    hearth_rows *rows;
    check(hearth_classify(model, texts, count, NULL, &rows));
    for (size_t i = 0; i < count; i++) {
        size_t best = rows->best[i];
        if (rows->errors[i])
            printf("error\t%s\t%s\n", rows->errors[i], cells[i]);
        else
            printf("%s\t%.4f\t%s\n", rows->labels[best], (double)rows->values[i * rows->width + best], cells[i]);
        free(cells[i]);
    }
    hearth_free(rows);
}

int main(int argc, char **argv) {
    if (argc != 4 && argc != 5) {
        fputs("usage: inbox MODEL FILE.csv COLUMN [OPTIONS_JSON]\n", stderr);
        return 2;
    }
    csv in = {.file = fopen(argv[2], "rb")};
    if (!in.file)
        stop("cannot open ", argv[2]);
    size_t column = read_header(&in, argv[3]);

    hearth_options *options;
    hearth_model *model;
    check(hearth_options_create(&options));
    check(hearth_options_set_json(options, argc == 5 ? argv[4] : "{}"));
    check(hearth_model_open(argv[1], options, &model));
    while (!feof(in.file) && !ferror(in.file)) {
        char *cells[BATCH];
        size_t count = 0;
        while (count < BATCH && !feof(in.file) && !ferror(in.file))
            if ((cells[count] = read_row(&in, column)))
                count++;
        label(model, cells, count);
    }
    if (ferror(in.file))
        stop("cannot read ", argv[2]);
    hearth_model_free(model);
    hearth_options_free(options);
    fclose(in.file);
    return 0;
}
