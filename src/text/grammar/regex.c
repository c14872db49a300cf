#include "text/grammar/regex.h"

#include "base/arena.h"
#include "base/memory.h"
#include "text/grammar/regex_reader.h"

enum { LONGEST_PATTERN = 1 << 16, DEEPEST = 64, MOST_TREE_PARTS = 512, MOST_REPEATS = 1000000 };

/* An assertion depends on what surrounds it, so what holds one stays a tree until that is known. */
typedef enum part_kind { TERM, THEN, OR, START, END, AHEAD, NOT_AHEAD } part_kind;

typedef struct part {
    part_kind kind;
    hx_term term;
    const struct part *a, *b;
} part;

typedef struct parser {
    hx_regex_reader reader;
    hx_arena arena;
    unsigned depth, tree_parts;
} parser;

static part of_term(hx_term term) {
    return (part){.kind = TERM, .term = term};
}

static part combine(parser *parse, part_kind kind, part a, part b) {
    hx_grammar *grammar = parse->reader.grammar;
    if ((kind == THEN || kind == OR) && a.kind == TERM && b.kind == TERM)
        return of_term(kind == THEN ? hx_term_then(grammar, a.term, b.term) : hx_term_or(grammar, a.term, b.term));
    if (++parse->tree_parts > MOST_TREE_PARTS)
        return of_term(hx_regex_refuse(&parse->reader, "too many anchors and look-aheads"));
    const part *both = hx_arena_copy(&parse->arena, (part[]){a, b}, 2, sizeof a);
    return both ? (part){.kind = kind, .a = both, .b = both + 1} : of_term(hx_grammar_fail(grammar, hx_no_memory()));
}

static part read_choice(parser *parse);

static void skip_group_name(hx_regex_reader *reader) {
    while (hx_regex_has_more(reader) && !hx_regex_take(reader, ">"))
        reader->at++;
}

static part read_group(parser *parse) {
    hx_regex_reader *reader = &parse->reader;
    part_kind kind = hx_regex_take(reader, "?=") ? AHEAD : hx_regex_take(reader, "?!") ? NOT_AHEAD : TERM;
    if (hx_regex_take(reader, "?<=") || hx_regex_take(reader, "?<!"))
        return of_term(hx_regex_refuse(reader, "a look-behind, which cannot be enforced"));
    if (hx_regex_take(reader, "?<") || hx_regex_take(reader, "?P<"))
        skip_group_name(reader);
    else if (!hx_regex_take(reader, "?:") && hx_regex_take(reader, "?"))
        return of_term(hx_regex_refuse(reader, "flags or an unknown kind of group"));
    if (++parse->depth > DEEPEST)
        return of_term(hx_regex_refuse(reader, "groups that nest too deeply"));
    reader->is_negated ^= kind == NOT_AHEAD;
    part inside = read_choice(parse);
    reader->is_negated ^= kind == NOT_AHEAD;
    parse->depth--;
    if (!hx_regex_take(reader, ")"))
        return of_term(hx_regex_refuse(reader, "a ( that is never closed"));
    return kind == TERM ? inside : combine(parse, kind, inside, inside);
}

static bool read_number(hx_regex_reader *reader, uint32_t *number) {
    size_t start = reader->at;
    uint32_t value = 0;
    for (; hx_regex_has_more(reader) && (unsigned)(reader->pattern.data[reader->at] - '0') < 10; reader->at++)
        value = HX_MIN(value * 10 + (uint32_t)(reader->pattern.data[reader->at] - '0'), MOST_REPEATS + 1);
    if (value > MOST_REPEATS)
        hx_regex_refuse(reader, "a count above a million");
    *number = reader->at > start ? value : *number;
    return reader->at > start;
}

/* A brace that starts no count is a literal. */
static bool read_quantifier(hx_regex_reader *reader, uint32_t *least, uint32_t *most) {
    size_t start = reader->at;
    *least = hx_regex_take(reader, "+");
    *most = HX_UNBOUNDED;
    if (*least || hx_regex_take(reader, "*"))
        return true;
    if (hx_regex_take(reader, "?")) {
        *most = 1;
        return true;
    }
    if (hx_regex_take(reader, "{,"))
        return hx_regex_refuse(reader, "a count without its lower bound");
    if (hx_regex_take(reader, "{") && read_number(reader, least)) {
        if (hx_regex_take(reader, ","))
            read_number(reader, most);
        else
            *most = *least;
        if (hx_regex_take(reader, "}"))
            return *least <= *most || hx_regex_refuse(reader, "a count that is out of order");
    }
    reader->at = start;
    return false;
}

static part read_atom(parser *parse) {
    hx_regex_reader *reader = &parse->reader;
    uint32_t least, most;
    if (hx_regex_take(reader, "("))
        return read_group(parse);
    if (hx_regex_take(reader, "^") || hx_regex_take(reader, "\\A"))
        return reader->is_negated ? of_term(hx_regex_refuse(reader, "a ^ inside (?!...)")) : (part){.kind = START};
    if (hx_regex_take(reader, "$") || hx_regex_take(reader, "\\Z") || hx_regex_take(reader, "\\z"))
        return (part){.kind = END};
    if (read_quantifier(reader, &least, &most))
        return of_term(hx_regex_refuse(reader, "a quantifier with nothing to repeat"));
    return of_term(hx_regex_read_character(reader));
}

static part read_repeat(parser *parse) {
    hx_regex_reader *reader = &parse->reader;
    part atom = read_atom(parse);
    uint32_t least, most;
    if (!read_quantifier(reader, &least, &most))
        return atom;
    hx_regex_take(reader, "?"); /* laziness changes no whole match */
    if (atom.kind == TERM)
        return of_term(hx_term_repeat(reader->grammar, atom.term, least, most));
    if (most != 1)
        return of_term(hx_regex_refuse(reader, "a repeated anchor or look-ahead, which cannot be enforced"));
    return least ? atom : combine(parse, OR, atom, of_term(HX_EMPTY_TEXT));
}

/* Joins from the right, which is the cheap way. */
static part read_sequence(parser *parse) {
    hx_regex_reader *reader = &parse->reader;
    part *parts = NULL, joined = of_term(HX_EMPTY_TEXT), run = joined;
    size_t count = 0, capacity = 0;
    while (hx_regex_has_more(reader) && reader->pattern.data[reader->at] != '|' &&
           reader->pattern.data[reader->at] != ')') {
        if (HX_RESERVE(parts, capacity, count + 1))
            parts[count++] = read_repeat(parse);
        else
            hx_grammar_fail(reader->grammar, hx_no_memory());
    }
    while (count-- > 0) {
        if (parts[count].kind == TERM) {
            run = combine(parse, THEN, parts[count], run);
        } else {
            joined = combine(parse, THEN, parts[count], combine(parse, THEN, run, joined));
            run = of_term(HX_EMPTY_TEXT);
        }
    }
    hx_free(parts);
    return combine(parse, THEN, run, joined);
}

static part read_choice(parser *parse) {
    hx_grammar *grammar = parse->reader.grammar;
    size_t mark = hx_choice_begin(grammar);
    part asserting = of_term(HX_NO_TEXT);
    do {
        part branch = read_sequence(parse);
        if (branch.kind == TERM)
            hx_choice_add(grammar, branch.term);
        else
            asserting = combine(parse, OR, asserting, branch);
    } while (hx_regex_take(&parse->reader, "|"));
    return combine(parse, OR, asserting, of_term(hx_choice_end(grammar, mark)));
}

/* All the rest of a text: if nothing came before, and if something did. */
typedef struct ending {
    hx_term at_start, later;
} ending;

static ending each(hx_grammar *grammar, hx_term (*join)(hx_grammar *, hx_term, hx_term), ending a, ending b) {
    hx_term at_start = join(grammar, a.at_start, b.at_start);
    return (ending){at_start, join(grammar, a.later, b.later)};
}

static ending put_before(hx_grammar *grammar, const part *first, ending rest, ending anything) {
    switch (first->kind) {
    case TERM: {
        hx_term later = hx_term_then(grammar, first->term, rest.later);
        bool may_stay = hx_term_may_end(grammar, first->term) && rest.at_start != rest.later;
        return (ending){first->term == HX_EMPTY_TEXT ? rest.at_start
                        : may_stay                   ? hx_term_or(grammar, later, rest.at_start)
                                                     : later,
                        later};
    }
    case THEN:
        return put_before(grammar, first->a, put_before(grammar, first->b, rest, anything), anything);
    case OR: {
        ending one = put_before(grammar, first->a, rest, anything);
        return each(grammar, hx_term_or, one, put_before(grammar, first->b, rest, anything));
    }
    case START:
        return (ending){rest.at_start, HX_NO_TEXT};
    case END:
        return each(grammar, hx_term_and, rest, (ending){HX_EMPTY_TEXT, HX_EMPTY_TEXT});
    default:
        return each(grammar, first->kind == AHEAD ? hx_term_and : hx_term_except, rest,
                    put_before(grammar, first->a, anything, anything));
    }
}

static hx_term compile(hx_grammar *grammar, hx_string pattern, hx_spelling spelling, bool is_whole) {
    parser parse = {.reader = {.grammar = grammar, .pattern = pattern, .spelling = spelling}};
    if (pattern.size > LONGEST_PATTERN)
        return hx_regex_refuse(&parse.reader, "more than 65,536 bytes");
    part root = read_choice(&parse);
    if (hx_regex_has_more(&parse.reader))
        hx_regex_refuse(&parse.reader, "a ) that closes nothing");
    hx_term any = hx_term_any_text(grammar, 0, HX_UNBOUNDED, spelling), around = is_whole ? HX_EMPTY_TEXT : any;
    ending anything = {any, any}, matched = put_before(grammar, &root, (ending){around, around}, anything);
    hx_arena_free(&parse.arena);
    return put_before(grammar, &(part){.kind = TERM, .term = around}, matched, anything).at_start;
}

hx_term hx_term_regex(hx_grammar *grammar, hx_string pattern, hx_spelling spelling) {
    return compile(grammar, pattern, spelling, true);
}

hx_term hx_term_pattern(hx_grammar *grammar, hx_string pattern) {
    return compile(grammar, pattern, HX_SPELL_JSON, false);
}
