use super::*;
use crate::store::spill::Spill;
use crate::sys::fs::faults::Disk;
use crate::sys::{KIB, MIB};

fn space_in(disk: &Disk, directories: &[(&str, usize)]) -> Arc<TempSpace> {
    for &(name, room) in directories {
        std::fs::create_dir(disk.path(name)).unwrap();
        disk.limit(name, room as u64);
    }
    let paths = directories.iter().map(|(name, _)| disk.path(name)).collect();
    Arc::new(TempSpace::new(paths, 2, Arc::new(Monitor::new(None, None))))
}

#[test]
fn directories_are_used_evenly_and_hold_no_named_file() {
    let disk = Disk::new();
    let space = space_in(&disk, &[("a", 300), ("b", 300)]);
    let _extents = [300, 100, 100, 100].map(|length| {
        let extent = space.allocate(space.next_lane(), length).unwrap();
        space.write(&extent, &vec![1; length as usize], 0).unwrap();
        extent
    });
    assert_eq!(space.free_space(), Some(0));
    assert!(["a", "b"].iter().all(|name| disk.path(name).read_dir().unwrap().count() == 0));
}

#[test]
fn writers_go_on_in_another_directory_when_theirs_fills() {
    let disk = Disk::new();
    let space = space_in(&disk, &[("a", 700 * KIB), ("b", 0), ("c", 1500 * KIB), ("d", 99 * MIB)]);
    let spill = Spill::new(&space);
    let piece = |offset: u64| vec![(offset / 50_000) as u8; 50_000];
    let write = || {
        for _ in 0..40 {
            let offset = spill.reserve(50_000).unwrap();
            spill.write_at(&piece(offset), offset).unwrap();
        }
    };
    std::thread::scope(|scope| (0..3).for_each(|_| _ = scope.spawn(write)));
    let mut read = vec![0; 6_000_000];
    spill.read_at(&mut read, 0).unwrap();
    assert!(read == Vec::from_iter((0..6_000_000).step_by(50_000).flat_map(piece)));
}
