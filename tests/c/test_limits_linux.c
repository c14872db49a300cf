/* Control groups and CPU topology, read from made-up /proc and /sys folders. */
#include <stdio.h>

#include "base/os/limits_linux.h"
#include "support/scratch.h"
#include "support/test.h"

static const size_t all_cpus[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

static const char *machine(const char *groups, const char *mounts) {
    const char *root = scratch_folder();
    scratch_text(root, "proc/self/cgroup", groups);
    scratch_text(root, "proc/self/mountinfo", mounts);
    scratch_text(root, "proc/meminfo",
                 "MemTotal:        2000 kB\nMemFree:          100 kB\nMemAvailable:    1000 kB\n");
    return root;
}

static const char *version_2(const char *groups) {
    return machine(groups, "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
                           "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
}

/* A container's view: each mount shows only its own group. */
static const char *version_1(void) {
    return machine("5:cpuset:/other\n4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc/job\n0::/docker/abc\n",
                   "30 22 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n"
                   "31 22 0:27 /other /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
                   "32 22 0:28 /docker/abc /groups\\040v1/cpu ro master:1 - cgroup cgroup rw,cpu,cpuacct\n"
                   "33 22 0:28 /docker/ab /elsewhere ro - cgroup cgroup rw,cpu,cpuacct\n"
                   "34 22 0:29 /docker/abc /groups\\040v1/memory ro - cgroup cgroup rw,memory\n");
}

static size_t cores_of_16(const char *root) {
    return hx_linux_usable_cores(root, all_cpus, 16);
}

static void describe_cpu(const char *root, size_t cpu, const char *file, const char *text) {
    char name[100];
    snprintf(name, sizeof name, "sys/devices/system/cpu/cpu%zu/%s", cpu, file);
    scratch_text(root, name, text);
}

TEST(missing_files_set_no_limit) {
    const char *root = scratch_folder();
    assert_int_equal(cores_of_16(root), 16);
    assert_int_equal(hx_linux_available_memory(root), UINT64_MAX);
    assert_int_equal(hx_linux_available_memory(version_2("0::/\n")), 1024000);
}

TEST(a_quota_is_rounded_down_to_at_least_one) {
    static const struct {
        const char *quota;
        size_t cores;
    } cases[] = {{"200000 100000\n", 2},   {"299999 100000\n", 2}, {"50000 100000\n", 1}, {"max 100000\n", 16},
                 {"6400000 100000\n", 16}, {"100000 0\n", 16},     {"nonsense", 16},      {"", 16}};
    const char *root = version_2("0::/\n");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        scratch_text(root, "sys/fs/cgroup/cpu.max", cases[i].quota);
        assert_int_equal(cores_of_16(root), cases[i].cores);
    }
}

TEST(the_tightest_of_nested_quotas_wins) {
    const char *root = version_2("0::/user.slice/a:b/job\n");
    scratch_text(root, "sys/fs/cgroup/user.slice/a:b/job/cpu.max", "800000 100000\n");
    scratch_text(root, "sys/fs/cgroup/system.slice/cpu.max", "100000 100000\n");
    assert_int_equal(cores_of_16(root), 8);
    scratch_text(root, "sys/fs/cgroup/user.slice/cpu.max", "150000 50000\n");
    assert_int_equal(cores_of_16(root), 3);
}

TEST(a_group_outside_the_mount_takes_the_mounts_quota) {
    const char *root = version_2("0::/../job\n");
    scratch_text(root, "sys/fs/cgroup/cpu.max", "400000 100000\n");
    scratch_text(root, "sys/fs/job/cpu.max", "100000 100000\n");
    assert_int_equal(cores_of_16(root), 4);
}

TEST(version_1_quotas_are_found_through_the_mount_table) {
    const char *root = version_1();
    scratch_text(root, "groups v1/cpu/job/cpu.cfs_quota_us", "-1\n");
    scratch_text(root, "groups v1/cpu/job/cpu.cfs_period_us", "100000\n");
    assert_int_equal(cores_of_16(root), 16);
    scratch_text(root, "groups v1/cpu/cpu.cfs_quota_us", "250000\n");
    scratch_text(root, "groups v1/cpu/cpu.cfs_period_us", "50000\n");
    assert_int_equal(cores_of_16(root), 5);
    scratch_text(root, "groups v1/cpu/job/cpu.cfs_quota_us", "250000\n");
    assert_int_equal(cores_of_16(root), 2);
}

TEST(cached_files_count_as_available_in_version_2) {
    const char *root = version_2("0::/pod/job\n");
    scratch_text(root, "sys/fs/cgroup/pod/job/memory.max", "max\n");
    scratch_text(root, "sys/fs/cgroup/pod/memory.max", "9000\n");
    scratch_text(root, "sys/fs/cgroup/pod/memory.current", "8000\n");
    scratch_text(root, "sys/fs/cgroup/pod/memory.stat",
                 "file 5000\nshmem 1000\ninactive_file 3000\nactive_file 1000\n");
    assert_int_equal(hx_linux_available_memory(root), 5000);
    scratch_text(root, "sys/fs/cgroup/pod/job/memory.high", "2000\n");
    assert_int_equal(hx_linux_available_memory(root), 2000);
    scratch_text(root, "sys/fs/cgroup/pod/job/memory.current", "2500\n");
    assert_int_equal(hx_linux_available_memory(root), 0);
}

TEST(cached_files_count_as_available_in_version_1) {
    const char *root = version_1();
    scratch_text(root, "groups v1/memory/memory.limit_in_bytes", "9223372036854771712\n");
    scratch_text(root, "groups v1/memory/memory.usage_in_bytes", "8000\n");
    assert_int_equal(hx_linux_available_memory(root), 1024000);
    scratch_text(
        root, "groups v1/memory/memory.stat",
        "inactive_file 1\nhierarchical_memory_limit 10000\ntotal_inactive_file 3000\ntotal_active_file 1000\n");
    assert_int_equal(hx_linux_available_memory(root), 6000);
    scratch_text(root, "groups v1/memory/memory.limit_in_bytes", "9000\n");
    assert_int_equal(hx_linux_available_memory(root), 5000);
}

TEST(threads_of_one_core_count_once) {
    const char *root = scratch_folder();
    for (size_t cpu = 0; cpu < 16; cpu++) {
        char siblings[16];
        snprintf(siblings, sizeof siblings, "%zu,%zu\n", cpu % 8, cpu % 8 + 8);
        describe_cpu(root, cpu, "topology/thread_siblings_list", siblings);
    }
    assert_int_equal(cores_of_16(root), 8);
    assert_int_equal(hx_linux_usable_cores(root, (size_t[]){1, 9}, 2), 1);
    assert_int_equal(hx_linux_usable_cores(root, (size_t[]){9, 10}, 2), 2);
}

TEST(efficiency_cores_count_only_when_there_are_no_others) {
    static const char *const siblings[] = {"0-1\n", "2-3\n", "4-5\n", "6-7\n"};
    const char *root = scratch_folder();
    for (size_t cpu = 0; cpu < 8; cpu++)
        describe_cpu(root, cpu, "topology/thread_siblings_list", siblings[cpu / 2]);
    scratch_text(root, "sys/devices/cpu_atom/cpus", "8-15\n");
    assert_int_equal(cores_of_16(root), 4);
    assert_int_equal(hx_linux_usable_cores(root, all_cpus + 8, 8), 8);
}

TEST(arm_leaves_out_only_a_class_that_is_far_behind) {
    const char *root = scratch_folder();
    for (size_t cpu = 0; cpu < 8; cpu++)
        describe_cpu(root, cpu, "cpu_capacity", cpu < 4 ? "280\n" : cpu < 7 ? "855\n" : "1024\n");
    assert_int_equal(hx_linux_usable_cores(root, all_cpus, 8), 4);
    assert_int_equal(hx_linux_usable_cores(root, all_cpus + 4, 4), 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(missing_files_set_no_limit),
        cmocka_unit_test(a_quota_is_rounded_down_to_at_least_one),
        cmocka_unit_test(the_tightest_of_nested_quotas_wins),
        cmocka_unit_test(a_group_outside_the_mount_takes_the_mounts_quota),
        cmocka_unit_test(version_1_quotas_are_found_through_the_mount_table),
        cmocka_unit_test(cached_files_count_as_available_in_version_2),
        cmocka_unit_test(cached_files_count_as_available_in_version_1),
        cmocka_unit_test(threads_of_one_core_count_once),
        cmocka_unit_test(efficiency_cores_count_only_when_there_are_no_others),
        cmocka_unit_test(arm_leaves_out_only_a_class_that_is_far_behind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
