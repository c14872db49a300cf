/* A template and a chat that between them pass through most of the Jinja engine and the chat layer. */
#ifndef TESTS_SUPPORT_JINJA_TOUR_H
#define TESTS_SUPPORT_JINJA_TOUR_H

#define TOUR_TEMPLATE                                                                                              \
    "{# a tour #}{% set ns = namespace(text='', seen=[]) %}{% set comma = joiner() %}\n"                           \
    "{% macro show(value, depth=1) %}{{ caller(value) if caller else value | tojson(indent=depth, sort_keys=1) }}" \
    "{{ varargs }}{{ kwargs }}{% endmacro %}\n"                                                                    \
    "{%- for m in messages if m.role is not in ('x',) -%}\n"                                                       \
    "  {% set ns.text = '<' ~ m.role | upper ~ ns.text + m.content.strip()[::-1] | replace('a', '\\u00e9') %}"     \
    "  {% for c in m.tool_calls %}{% for k, v in c.function.arguments | dictsort %}{{ show(v, 2, 3, k=k) }}"       \
    "  {% if loop.changed(k) %}{% continue %}{% elif 0 %}{% break %}{% endif %}{% endfor %}{% else %}"             \
    "  {{ comma() }}{{ loop.revindex }}{{ loop.cycle(1, 2.5) }}{{ loop.nextitem }}{% endfor %}\n"                  \
    "  {% set ns.seen = ns.seen + m.content.rsplit(none, 1) + m.content.partition('b') | list %}\n"                \
    "{%+ endfor %}{% call(v) show(ns) %}{{ v }}{% endcall %}{% raw %}{{{% endraw %}\n"                             \
    "{% for x in [1, [0x2]] recursive %}{{ loop(x) if x is iterable else x ** 2 // 1 % 5 }}{% endfor %}\n"         \
    "{% filter title | indent(2, true) | truncate(30) %}{{ ns.seen | unique | sort | join(' ') }}{% endfilter %}"  \
    "{% with a, b = 'ab' %}{% set t | e %}{{ a < b <= 'c' and not a.startswith((b, 'c'), 0) }}{% endset %}"        \
    "{{ t + '%s%5.1f' % (a, 1e1) + '{:^4}{k!r}'.format(b, k=b.center(5).zfill(7)) }}{% endwith %}"                 \
    "{{ messages | selectattr('role', 'eq', 'user') | map(attribute='content') | map('length') | batch(2, 0) "     \
    "| first | sum }}{{ dict({'a': 1}, **{'b': range(3) | max}).get('b') | round(1) }}{{ '1.5' | int }}"           \
    "{{ strftime_now('%F %b') | wordcount }}{{ ns.text.splitlines() | reverse | list }}{{ ns.text.find('b') }}"

#define TOUR_CHAT                                                                                                    \
    "{\"bos_token\": \"<s>\", \"eos_token\": \"</s>\", \"tools\": [{\"type\": \"function\", \"function\": "          \
    "{\"name\": \"f\", \"description\": \"F\", \"parameters\": {\"type\": \"object\", \"properties\": {\"a\": "      \
    "{\"type\": \"string\", \"description\": \"A\", \"maximum\": 100000000000000000000}}}}}], \"messages\": ["       \
    "{\"role\": \"user\", \"content\": [{\"type\": \"text\", \"text\": \" a b\\n\\u00e9 \"}]}, "                     \
    "{\"role\": \"assistant\", \"reasoning\": \"Hm\", \"tool_calls\": [{\"id\": \"call00001\", \"type\": "           \
    "\"function\", \"function\": {\"name\": \"f\", \"arguments\": \"{\\\"a\\\": {\\\"c\\\": [1], \\\"b\\\": 2}}\"}}" \
    "]}, {\"role\": \"tool\", \"tool_call_id\": \"call00001\", \"content\": \"ok\"}]}"

#endif
