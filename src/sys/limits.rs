//! What the machine, the container and the shell allow this process.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::process::{Resource, getrlimit};

use super::MIB;

/// The address space of the binary, its libraries and its first thread.
const MAPPED_AT_THE_START: u64 = 24 * MIB as u64;
/// The bytes of address space that each byte of the cap needs. Tables are mapped at their full size however
/// little they hold, two at a time, and so are stacks.
const MAPPED_PER_CAP: u64 = 3;
/// A control group is also charged for page tables and for the page cache, which cannot be dropped until it is
/// written. One part in this many of the memory is left for those.
const PARTS_PER_CACHE: u64 = 8;

/// Returns the least of physical memory, the control group's limits and `ulimit -v` and `-d`.
pub fn memory() -> u64 {
    resident().min(address_space().unwrap_or(u64::MAX))
}

/// Returns the highest cap that is safe under the limits that [`memory`] reads.
pub fn usable_memory() -> u64 {
    let mappable = address_space().unwrap_or(u64::MAX).saturating_sub(MAPPED_AT_THE_START);
    (resident() / PARTS_PER_CACHE * (PARTS_PER_CACHE - 1)).min(mappable / MAPPED_PER_CAP)
}

pub fn address_space() -> Option<u64> {
    [Resource::As, Resource::Data].into_iter().filter_map(|limit| getrlimit(limit).current).min()
}

fn resident() -> u64 {
    static LIMIT: LazyLock<u64> = LazyLock::new(|| {
        // SAFETY: `sysconf` only reads a setting.
        let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
        let physical = (pages as u64).saturating_mul(rustix::param::page_size() as u64);
        let memberships = read_to_string("/proc/self/cgroup").unwrap_or_default();
        control_group_limit(Path::new("/sys/fs/cgroup"), &memberships)
            .unwrap_or(u64::MAX)
            .min(physical)
    });
    *LIMIT
}

/// Returns the lowest memory limit of this process's control groups and their ancestors. Inside a container the
/// named path may not exist, and then the root of the mount is the container's own group.
fn control_group_limit(mount: &Path, memberships: &str) -> Option<u64> {
    let mut files = Vec::<PathBuf>::new();
    for membership in memberships.lines() {
        let mut fields = membership.splitn(3, ':').skip(1);
        let (Some(controllers), Some(group)) = (fields.next(), fields.next()) else {
            continue;
        };
        for group in Path::new(group.trim_start_matches('/')).ancestors() {
            if controllers.is_empty() {
                files
                    .extend(["memory.max", "memory.high"].map(|name| mount.join(group).join(name)));
            } else if controllers.split(',').any(|name| name == "memory") {
                let names = ["memory.limit_in_bytes", "memory.stat"];
                files.extend(names.map(|name| mount.join("memory").join(group).join(name)));
            }
        }
    }
    let limit = |file: PathBuf| {
        let text = read_to_string(file).ok()?;
        // Only this line of `memory.stat` tells of an ancestor that the mount hides.
        let inherited = text.lines().find_map(|it| it.strip_prefix("hierarchical_memory_limit "));
        inherited.unwrap_or(&text).trim().parse().ok()
    };
    files.into_iter().filter_map(limit).min()
}

pub fn open_files() -> usize {
    let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    usize::try_from(limit).unwrap_or(usize::MAX)
}

/// Returns the most memory that this process has had resident, if the system reports it.
///
/// `getrusage` is not used, because it would include the peak of the parent up to the `exec`.
pub fn peak_resident() -> Option<u64> {
    size_in_status("VmHWM:")
}

/// Returns the resident memory of this process that no file backs, if the system reports it.
pub fn anonymous_resident() -> Option<u64> {
    size_in_status("RssAnon:")
}

fn size_in_status(label: &str) -> Option<u64> {
    let status = read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(label))?;
    let kibibytes: u64 = line.trim().strip_suffix(" kB")?.parse().ok()?;
    Some(kibibytes << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(memberships: &str, files: &[(&str, &str)]) -> Option<u64> {
        let mount = tempfile::tempdir().unwrap();
        for (name, content) in files {
            let file = mount.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, content).unwrap();
        }
        control_group_limit(mount.path(), memberships)
    }

    #[test]
    fn the_tightest_limit_of_a_group_and_its_ancestors_counts() {
        let files = [
            ("jobs/memory.max", "900\n"),
            ("jobs/memory.high", "700\n"),
            ("jobs/one/memory.max", "max\n"),
            ("other/memory.max", "5\n"),
        ];
        assert_eq!(limit("0::/jobs/one\n", &files), Some(700));
        assert_eq!(limit("0::/free\n", &files), None);
    }

    #[test]
    fn a_version_1_container_sees_its_group_at_the_root() {
        let files = [("memory/memory.limit_in_bytes", "4096\n")];
        assert_eq!(limit("5:cpu:/a\n4:memory:/docker/a\n", &files), Some(4096));
    }

    #[test]
    fn the_limit_of_a_hidden_ancestor_counts() {
        let files = [
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("memory/memory.stat", "cache 5\nhierarchical_memory_limit 8192\ntotal_rss 7\n"),
        ];
        assert_eq!(limit("4:memory:/ecs/task/a\n", &files), Some(8192));
    }
}
