#include "base/os/limits_linux.h"

#include <string.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/os/file.h"

#define UNLIMITED UINT64_MAX

typedef struct system_files {
    const char *root;
    hx_arena arena; /* all that was read */
} system_files;

/* Empty on any failure. */
HX_PRINTF(2, 3) static hx_string read_text(system_files *files, const char *path_format, ...) {
    hx_buffer path = {0}, content = {0};
    va_list arguments;
    va_start(arguments, path_format);
    hx_buffer_append_text(&path, files->root);
    hx_buffer_vformat(&path, path_format, arguments);
    va_end(arguments);
    hearth_error *error = path.failed ? hx_no_memory() : hx_file_read(path.data, 16 << 20, &content);
    const char *text = error ? NULL : hx_arena_strndup(&files->arena, content.data, content.size);
    hearth_error_free(error);
    hx_buffer_free(&path);
    hx_buffer_free(&content);
    return hx_string_trim(hx_string_of(text));
}

static uint64_t number_or(hx_string text, uint64_t otherwise) {
    uint64_t number;
    return hx_parse_uint(text, &number) ? number : otherwise;
}

/* The number on the line that starts with `label`. */
static uint64_t labelled_number(hx_string text, const char *label, uint64_t otherwise) {
    while (text.size) {
        hx_string line = hx_string_split(&text, '\n');
        if (hx_string_starts_with(line, label)) {
            hx_string rest = hx_string_trim((hx_string){line.data + strlen(label), line.size - strlen(label)});
            return number_or(hx_string_split(&rest, ' '), otherwise);
        }
    }
    return otherwise;
}

static bool list_has_word(hx_string list, const char *word) {
    while (list.size)
        if (hx_string_is(hx_string_split(&list, ','), word))
            return true;
    return false;
}

/* ---- Control groups ---- */

typedef struct cgroup {
    bool is_unified; /* version 2 */
    hx_string path;  /* within the hierarchy, or within the mount once that is found */
    const char *mount;
} cgroup;

/* Lines are "id:controllers:path". A controller that version 1 holds is absent from version 2. */
static cgroup find_membership(system_files *files, const char *controller) {
    cgroup unified = {.is_unified = true, .path = hx_string_of("")};
    for (hx_string lines = read_text(files, "/proc/self/cgroup"); lines.size;) {
        hx_string line = hx_string_split(&lines, '\n');
        hx_string_split(&line, ':');
        hx_string controllers = hx_string_split(&line, ':');
        if (list_has_word(controllers, controller))
            return (cgroup){.path = line};
        if (controllers.size == 0)
            unified.path = line;
    }
    return unified;
}

static hx_string field_of(hx_string line, size_t index) {
    for (size_t i = 0; i < index; i++)
        hx_string_split(&line, ' ');
    return hx_string_split(&line, ' ');
}

/* The mount table spells a space as \040. */
static const char *unescape(system_files *files, hx_string text) {
    char *plain = hx_arena_alloc(&files->arena, text.size + 1, 1);
    for (size_t from = 0, to = 0; plain && from < text.size; from++, to++) {
        const char *at = text.data + from;
        bool is_escape = *at == '\\' && from + 3 < text.size;
        plain[to] = (char)(is_escape ? (at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7) : *at);
        from += is_escape ? 3 : 0;
    }
    return plain ? plain : "";
}

/* A container mounts only a part of the hierarchy. False if `path` is not in that part. */
static bool strip_mounted_part(hx_string *path, const char *part) {
    size_t size = strcmp(part, "/") == 0 ? 0 : strlen(part);
    if (!hx_string_starts_with(*path, part) || (path->size > size && path->data[size] != '/'))
        return false;
    *path = (hx_string){path->data + size, path->size - size};
    return !hx_string_starts_with(*path, "/..");
}

/* Lines are "id parent device part mount-point ... - type source options". */
static cgroup find_cgroup(system_files *files, const char *controller) {
    cgroup member = find_membership(files, controller);
    cgroup found = {.is_unified = member.is_unified, .path = hx_string_of("")};
    for (hx_string lines = read_text(files, "/proc/self/mountinfo"); lines.size;) {
        hx_string line = hx_string_split(&lines, '\n'), path = member.path;
        size_t at = hx_string_find(line, hx_string_of(member.is_unified ? " - cgroup2 " : " - cgroup "));
        if (at == SIZE_MAX)
            continue;
        hx_string options = field_of((hx_string){line.data + at, line.size - at}, 4);
        if (!member.is_unified && !list_has_word(options, controller))
            continue;
        bool holds_member = strip_mounted_part(&path, unescape(files, field_of(line, 3)));
        if (holds_member || !found.mount)
            found.mount = unescape(files, field_of(line, 4));
        if (holds_member)
            found.path = path;
    }
    return found;
}

static hx_string read_setting(system_files *files, const cgroup *group, const char *name) {
    return read_text(files, "%s%.*s/%s", group->mount, (int)group->path.size, group->path.data, name);
}

static uint64_t cores_in_group(system_files *files, const cgroup *group) {
    hx_string rest = read_setting(files, group, group->is_unified ? "cpu.max" : "cpu.cfs_quota_us");
    uint64_t quota = number_or(hx_string_split(&rest, ' '), UNLIMITED);
    if (quota == UNLIMITED)
        return UNLIMITED;
    uint64_t period = number_or(group->is_unified ? rest : read_setting(files, group, "cpu.cfs_period_us"), 0);
    return period ? quota / period : UNLIMITED;
}

/* Cached files count as used, but the kernel drops them before it enforces a limit. */
static uint64_t memory_in_group(system_files *files, const cgroup *group) {
    bool unified = group->is_unified;
    uint64_t limit = number_or(read_setting(files, group, unified ? "memory.max" : "memory.limit_in_bytes"), UNLIMITED);
    hx_string statistics = read_setting(files, group, "memory.stat");
    /* Version 2 throttles past memory.high; version 1 tells of limits above the mounted part. */
    uint64_t other_limit = unified ? number_or(read_setting(files, group, "memory.high"), UNLIMITED)
                                   : labelled_number(statistics, "hierarchical_memory_limit ", UNLIMITED);
    limit = HX_MIN(limit, other_limit);
    if (limit >= (uint64_t)1 << 62) /* version 1 spells "none" as nearly 2^63 */
        return UNLIMITED;
    uint64_t used = number_or(read_setting(files, group, unified ? "memory.current" : "memory.usage_in_bytes"), 0);
    uint64_t cached = labelled_number(statistics, unified ? "active_file " : "total_active_file ", 0) +
                      labelled_number(statistics, unified ? "inactive_file " : "total_inactive_file ", 0);
    used -= HX_MIN(used, cached);
    return limit - HX_MIN(limit, used);
}

/* The tightest limit of this process's group and of those above it. */
static uint64_t cgroup_limit(system_files *files, const char *controller,
                             uint64_t (*limit_of)(system_files *, const cgroup *)) {
    uint64_t tightest = UNLIMITED;
    cgroup group = find_cgroup(files, controller);
    if (hx_string_is(group.path, "/"))
        group.path.size = 0;
    while (group.mount) {
        uint64_t limit = limit_of(files, &group);
        tightest = HX_MIN(tightest, limit);
        if (group.path.size == 0)
            break;
        do
            group.path.size--;
        while (group.path.size && group.path.data[group.path.size] != '/');
    }
    return tightest;
}

/* ---- Cores ---- */

/* A list such as "0-3,8". */
static bool list_has_cpu(hx_string list, size_t cpu) {
    while (list.size) {
        hx_string range = hx_string_split(&list, ',');
        uint64_t first = number_or(hx_string_split(&range, '-'), UNLIMITED);
        if (first <= cpu && cpu <= number_or(range, first))
            return true;
    }
    return false;
}

/* One figure for each physical core; a full-speed core has 1024. Intel lists its efficiency cores, and Arm rates every
 * core. Returns how many there are. */
static size_t rate_cores(system_files *files, const size_t *cpus, size_t count, uint64_t *speeds) {
    hx_string efficient = read_text(files, "/sys/devices/cpu_atom/cpus");
    hx_buffer counted = {0};
    size_t cores = 0;
    for (size_t i = 0; i < count; i++) {
        if (list_has_cpu(hx_string_of(hx_buffer_text(&counted)), cpus[i]))
            continue;
        hx_string siblings = read_text(files, "/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpus[i]);
        hx_buffer_format(&counted, "%.*s,", (int)siblings.size, siblings.data);
        if (efficient.size)
            speeds[cores++] = list_has_cpu(efficient, cpus[i]) ? 512 : 1024;
        else
            speeds[cores++] = number_or(read_text(files, "/sys/devices/system/cpu/cpu%zu/cpu_capacity", cpus[i]), 1024);
    }
    hx_buffer_free(&counted);
    return cores;
}

/* Leaves out the slowest class, if it is far behind: a chip's middle class is worth having. */
static size_t count_fast_cores(const uint64_t *speeds, size_t count) {
    uint64_t slowest = UNLIMITED, fastest = 0;
    for (size_t i = 0; i < count; i++) {
        slowest = HX_MIN(slowest, speeds[i]);
        fastest = HX_MAX(fastest, speeds[i]);
    }
    size_t fast = 0;
    for (size_t i = 0; i < count; i++)
        fast += speeds[i] > slowest || speeds[i] >= fastest / 4 * 3;
    return fast;
}

size_t hx_linux_usable_cores(const char *root, const size_t *cpus, size_t count) {
    system_files files = {.root = root};
    uint64_t *speeds = hx_arena_alloc(&files.arena, count, sizeof *speeds);
    uint64_t cores = speeds ? count_fast_cores(speeds, rate_cores(&files, cpus, count, speeds)) : count;
    uint64_t quota = cgroup_limit(&files, "cpu", cores_in_group);
    hx_arena_free(&files.arena);
    return (size_t)HX_MAX(HX_MIN(cores, quota), 1);
}

/* ---- Memory ---- */

uint64_t hx_linux_available_memory(const char *root) {
    system_files files = {.root = root};
    uint64_t kibibytes = labelled_number(read_text(&files, "/proc/meminfo"), "MemAvailable:", UNLIMITED);
    uint64_t in_group = cgroup_limit(&files, "memory", memory_in_group);
    hx_arena_free(&files.arena);
    return kibibytes <= in_group / 1024 ? kibibytes * 1024 : in_group;
}

uint64_t hx_linux_peak_memory(const char *root) {
    system_files files = {.root = root};
    uint64_t kibibytes = labelled_number(read_text(&files, "/proc/self/status"), "VmHWM:", 0);
    hx_arena_free(&files.arena);
    return kibibytes * 1024;
}
