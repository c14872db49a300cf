/* Strings, with their lengths, patterns and formats. */
#include "text/grammar/schema_compiler.h"

#define LEAP_YEAR "(\\d\\d(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)"
#define DATE                                                                                                          \
    "(([1-9]\\d{3}|0[1-9]\\d\\d|00[1-9]\\d|000[1-9])-((0[1-9]|1[0-2])-(0[1-9]|1\\d|2[0-8])|(0[13-9]|1[0-2])-(29|30)|" \
    "(0[13578]|1[02])-31)|" LEAP_YEAR "-02-29)"
#define HOUR "([01]\\d|2[0-3]):[0-5]\\d"
#define TIME HOUR ":[0-5]\\d(\\.\\d{1,9})?(Z|[-+]" HOUR ")"
#define COUNT "\\d{1,9}"
#define SPAN "T(" COUNT "H(" COUNT "M(" COUNT "S)?)?|" COUNT "M(" COUNT "S)?|" COUNT "S)"
#define DURATION \
    "P((" COUNT "Y(" COUNT "M(" COUNT "D)?)?|" COUNT "M(" COUNT "D)?|" COUNT "D)(" SPAN ")?|" SPAN "|" COUNT "W)"
#define LABEL "[a-zA-Z0-9]{1,20}(-[a-zA-Z0-9]{1,13}){0,3}"
#define DOMAIN "(" LABEL "\\.){1,3}[a-zA-Z]{2,24}"
#define HOST "(" DOMAIN "|" LABEL ")"
#define EMAIL "[\\w+-]{1,20}(\\.[\\w+-]{1,20}){0,2}@" DOMAIN
#define OCTET "(25[0-5]|2[0-4]\\d|1\\d\\d|[1-9]?\\d)"
#define IPV4 OCTET "(\\." OCTET "){3}"
#define GROUP "[0-9a-fA-F]{1,4}"
#define GROUPS(more) "(" GROUP "(:" GROUP "){0," #more "})?"
#define IPV6                                                                                                 \
    GROUP                                                                                                    \
    "(:" GROUP                                                                                               \
    "){7}|::" GROUPS(6) "|" GROUPS(0) "::" GROUPS(5) "|" GROUPS(1) "::" GROUPS(4) "|" GROUPS(2) "::" GROUPS( \
        3) "|" GROUPS(3) "::" GROUPS(2) "|" GROUPS(4) "::" GROUPS(1) "|" GROUPS(5) "::" GROUPS(0) "|" GROUPS(6) "::"
#define URI_PART "([\\w.~!$&'()*+,;=:@-]|%[0-9a-fA-F]{2})"
#define URI_END "(\\?(" URI_PART "|[/?])*)?(#(" URI_PART "|[/?])*)?"
#define URI "[a-z][a-z0-9+.-]{0,15}://(" HOST "|" IPV4 ")(:[1-9]\\d{0,3})?(/" URI_PART "*)*" URI_END
#define URI_REFERENCE URI "|(urn|mailto):" URI_PART "+|/?([\\w.~-]+(/" URI_PART "*)*)?" URI_END
#define HEX(count) "[0-9a-fA-F]{" #count "}"
#define UUID(version) HEX(8) "-" HEX(4) "-" version HEX(3) "-[89abAB]" HEX(3) "-" HEX(12)
#define BASE64 "([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"

/* A NULL pattern allows any text. */
static const struct {
    const char *name, *pattern;
} formats[] = {
    {"date", DATE},
    {"time", TIME},
    {"date-time", DATE "T" TIME},
    {"duration", DURATION},
    {"email", EMAIL},
    {"idn-email", EMAIL},
    {"hostname", HOST},
    {"idn-hostname", HOST},
    {"ipv4", IPV4},
    {"ipv6", IPV6},
    {"ipvanyaddress", IPV4 "|" IPV6},
    {"uri", URI "|(urn|mailto):" URI_PART "+"},
    {"iri", URI},
    {"url", URI},
    {"uri-reference", URI_REFERENCE},
    {"iri-reference", URI_REFERENCE},
    {"uuid", UUID("[1-8]")},
    {"uuid1", UUID("1")},
    {"uuid3", UUID("3")},
    {"uuid4", UUID("4")},
    {"uuid5", UUID("5")},
    {"uuid7", UUID("7")},
    {"json-pointer", "(/([^/~]|~[01])*)*"},
    {"byte", BASE64},
    {"base64", BASE64},
    {"binary", NULL},
    {"password", NULL},
    {"path", NULL},
    {"file-path", NULL},
    {"directory-path", NULL},
    {"int32", NULL},
    {"int64", NULL},
    {"float", NULL},
    {"double", NULL},
};

static hx_term of_format(hx_schema_compiler *compiler, const hx_json *schema, hx_term any) {
    const hx_json *format = hx_json_get(schema, "format");
    for (size_t i = 0; format && i < HX_COUNT(formats); i++)
        if (hx_string_is(format->text, formats[i].name))
            return formats[i].pattern
                       ? hx_term_regex(compiler->grammar, hx_string_of(formats[i].pattern), HX_SPELL_JSON)
                       : any;
    /* Zod names formats of its own, and spells each out as a pattern. */
    if (!format ||
        (hx_json_get(schema, "pattern") && !hx_string_is(format->text, "regex") &&
         !hx_string_is(format->text, "uri-template") && !hx_string_is(format->text, "relative-json-pointer")))
        return any;
    return hx_grammar_fail(
        compiler->grammar,
        hx_error(HEARTH_INVALID_INPUT,
                 "the schema's \"format\" \"%.*s\" cannot be enforced; replace it with a \"pattern\"",
                 HX_QUOTE(format->text)));
}

static hx_term narrow(hx_grammar *grammar, hx_term content, hx_term limit, hx_term any) {
    return content == any ? limit : limit == any ? content : hx_term_and(grammar, content, limit);
}

hx_term hx_schema_string(hx_schema_compiler *compiler, const hx_schemas *all) {
    hx_grammar *grammar = compiler->grammar;
    hx_term any = hx_term_any_text(grammar, 0, HX_UNBOUNDED, HX_SPELL_JSON), content = any;
    for (size_t i = 0; i < all->count; i++) {
        const hx_json *pattern = hx_json_get(all->items[i], "pattern");
        content = narrow(grammar, content, of_format(compiler, all->items[i], any), any);
        if (pattern && hx_schema_step(compiler, 16 * pattern->text.size))
            content = narrow(grammar, content, hx_term_pattern(grammar, pattern->text), any);
    }
    uint32_t least, most;
    hx_schemas_counts(all, "minLength", "maxLength", &least, &most);
    content = narrow(grammar, content, hx_term_any_text(grammar, least, most, HX_SPELL_JSON), any);
    hx_term quote = hx_term_text(grammar, "\"");
    return HX_SEQUENCE(grammar, quote, content, quote);
}
