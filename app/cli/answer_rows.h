#ifndef HX_CLI_ANSWER_ROWS_H
#define HX_CLI_ANSWER_ROWS_H

#include "cli/answer.h"
#include "cli/rows/rows.h"

/* Opens the answerer and answers every row, several at once. Each row follows its conversation alone. */
hearth_error *hx_answer_rows(hx_answerer *answerer, hx_rows *rows);

#endif
