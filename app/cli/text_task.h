/* What classify, embed and rerank share: their texts are operands, piped text or the rows of --file. */
#ifndef HX_CLI_TEXT_TASK_H
#define HX_CLI_TEXT_TASK_H

#include "cli/profile.h"
#include "cli/rows/rows.h"

typedef struct hx_text_task {
    size_t first_text; /* among the operands */
    bool saves_matrix; /* --output takes a .npy file even without --file */
    hearth_error *(*run)(const hx_call *call, hearth_model *model, const hearth_string *texts, size_t count,
                         hearth_rows **results);
    /* Shows the results of operands or piped text, none of which failed. */
    hearth_error *(*show)(hx_call *call, const hearth_string *texts, const hearth_rows *results);

    /* For --file. `none` is the result of no texts, and outlives the job. */
    hearth_error *(*describe)(hx_arena *arena, const hearth_rows *none, hx_rows_job *job);
    hearth_error *(*fill)(const hearth_rows *results, size_t index, hx_row *row);

    /* Unless NULL, takes over for a model of images, or when --image is given. `rows` is NULL without --file. */
    hearth_error *(*run_images)(hx_call *call, hearth_model *model, hx_rows *rows);
} hx_text_task;

hearth_error *hx_perform_text_task(hx_call *call, const hx_text_task *task);

#endif
