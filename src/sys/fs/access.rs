//! Who may use a file that is replaced, and who may replace it.

use std::fs::{File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

const STICKY: u32 = 0o1000;
const PERMISSIONS: u32 = 0o777;

/// Returns why no rename can replace `old`, which lies in `directory`, if that can be known beforehand.
pub fn rename_obstacle(old: &File, metadata: &Metadata, directory: &Path) -> Option<&'static str> {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{AtFlags, StatxAttributes, StatxFlags, statx};
        let status = statx(old, "", AtFlags::EMPTY_PATH, StatxFlags::empty());
        if status.is_ok_and(|it| it.stx_attributes.contains(StatxAttributes::MOUNT_ROOT)) {
            return Some("is a mount point");
        }
    }
    let _ = old;
    let (directory, user) = (directory.metadata().ok()?, rustix::process::geteuid().as_raw());
    let is_protected = ![0, directory.uid(), metadata.uid()].contains(&user);
    (directory.mode() & STICKY != 0 && is_protected)
        .then_some("belongs to another user in a sticky directory")
}

/// Gives `new` the group, the extended attributes and the mode of `old`, and its owner if this user may.
/// Returns what could not be copied, since `new` must then not take the place of `old`.
pub fn copy(old: &File, metadata: &Metadata, new: &File) -> io::Result<Option<&'static str>> {
    let _ = fchown(new, None, Some(metadata.gid()));
    if new.metadata()?.gid() != metadata.gid() {
        return Ok(Some("belongs to a group that this user cannot give a new file"));
    }
    #[cfg(target_os = "linux")]
    if copy_attributes(old, new).is_err() {
        return Ok(Some("has attributes that a new file cannot be given"));
    }
    let _ = old;
    let _ = fchown(new, Some(metadata.uid()), None);
    // Some file systems refuse to change a mode, and give all their files the same one.
    let _ = new.set_permissions(metadata.permissions());
    let has_its_mode = (new.metadata()?.mode() ^ metadata.mode()) & PERMISSIONS == 0;
    Ok((!has_its_mode).then_some("has a mode that a new file cannot be given"))
}

#[cfg(target_os = "linux")]
fn copy_attributes(old: &File, new: &File) -> rustix::io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    /// The kernel's limit on the bytes of a list of attribute names, and of one value.
    const LONGEST: usize = 64 << 10;

    // The default ACL of the directory may have let in users whom `old` keeps out.
    let _ = fremovexattr(new, "system.posix_acl_access");
    let [mut names, mut value] = [(); 2].map(|()| vec![0u8; LONGEST]);
    let length = flistxattr(old, &mut names[..]).unwrap_or(0);
    for name in names[..length].split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let copied = fgetxattr(old, name, &mut value[..])
            .and_then(|length| fsetxattr(new, name, &value[..length], XattrFlags::empty()));
        // The system sets the security labels of new files itself and lets few users do so, so those may fail to copy.
        if !name.starts_with(b"security.") {
            copied?;
        }
    }
    Ok(())
}
