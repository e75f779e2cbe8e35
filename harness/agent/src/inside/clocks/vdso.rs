//! Reading and changing a process's copy of the vDSO.

use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result, ensure};
use elf::ElfBytes;
use elf::endian::LittleEndian;

use super::code::{Code, JUMP_BYTES, READERS, ROOM, jump};

/// Where it lies in a process. One that is ending has none.
fn place_in(pid: i32) -> Option<Range<u64>> {
    let maps = fs::read_to_string(format!("/proc/{pid}/maps")).ok()?;
    let (start, end) =
        maps.lines().find(|line| line.ends_with("[vdso]"))?.split(' ').next()?.split_once('-')?;
    Some(u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?)
}

fn image_in(pid: i32) -> Option<Vec<u8>> {
    let place = place_in(pid)?;
    let mut image = vec![0; (place.end - place.start) as usize];
    File::open(format!("/proc/{pid}/mem")).ok()?.read_exact_at(&mut image, place.start).ok()?;
    Some(image)
}

#[derive(Debug, PartialEq)]
pub enum Clock {
    Right,
    Wrong,
    /// A 32-bit program has another vDSO.
    Foreign,
    Gone,
}

/// This kernel's, as every 64-bit process gets it.
pub struct Vdso {
    image: Vec<u8>,
    readers: Vec<u64>,
    /// Unused bytes at its end.
    spare: u64,
}

impl Vdso {
    pub fn own() -> Result<Self> {
        ensure!(cfg!(target_arch = "x86_64"), "clocks can be moved only on x86-64");
        let image =
            image_in(std::process::id().try_into()?).context("this kernel gives processes no vDSO")?;
        let file = ElfBytes::<LittleEndian>::minimal_parse(&image)?;
        let (symbols, names) = file.dynamic_symbol_table()?.context("the vDSO has no symbols")?;
        let reader = |name| {
            let found =
                symbols.iter().find(|symbol| names.get(symbol.st_name as usize).is_ok_and(|own| own == name));
            let found = found.filter(|symbol| symbol.st_size >= JUMP_BYTES as u64);
            found.map(|symbol| symbol.st_value).with_context(|| format!("the vDSO has no {name}"))
        };
        let readers = READERS.into_iter().map(reader).collect::<Result<_>>()?;
        let used =
            file.segments().into_iter().flatten().map(|segment| segment.p_offset + segment.p_filesz).max();
        let spare = (image.len() as u64).saturating_sub(ROOM);
        ensure!(used.is_some_and(|used| used <= spare), "this kernel's vDSO has no room to spare");
        Ok(Self { image, readers, spare })
    }

    /// What to write where. The way back leaves our code in place, since a thread may be in it.
    fn changes(&self, nanoseconds: i64) -> Vec<(u64, Vec<u8>)> {
        if nanoseconds == 0 {
            let original =
                |at: &u64| self.image.iter().skip(*at as usize).take(JUMP_BYTES).copied().collect();
            return self.readers.iter().map(|at| (*at, original(at))).collect();
        }
        let Code { bytes, entries } = Code::shifting_by(nanoseconds);
        let jumps = self.readers.iter().zip(entries).map(|(at, entry)| (*at, jump(*at, self.spare + entry)));
        [(self.spare, bytes)].into_iter().chain(jumps).collect()
    }

    pub fn compare(&self, pid: i32, nanoseconds: i64) -> Clock {
        const HEADER: usize = 64;
        let Some(image) = image_in(pid) else { return Clock::Gone };
        let has = |(at, bytes): &(u64, Vec<u8>)| {
            image.get(*at as usize..).is_some_and(|rest| rest.starts_with(bytes))
        };
        if image.get(..HEADER) != self.image.get(..HEADER) {
            Clock::Foreign
        } else if self.changes(nanoseconds).iter().all(has) {
            Clock::Right
        } else {
            Clock::Wrong
        }
    }

    /// Its threads must be stopped, at these addresses. It does nothing while one is inside a place of a jump.
    pub fn shift(&self, pid: i32, nanoseconds: i64, threads: &[u64]) -> Result<()> {
        let Some(Range { start, .. }) = place_in(pid) else { return Ok(()) };
        let is_in_the_way = |at: &u64| {
            threads.iter().any(|thread| (start + at + 1..start + at + JUMP_BYTES as u64).contains(thread))
        };
        if self.readers.iter().any(is_in_the_way) {
            return Ok(());
        }
        let write = || {
            let memory = File::options().write(true).open(format!("/proc/{pid}/mem"))?;
            self.changes(nanoseconds)
                .iter()
                .try_for_each(|(at, bytes)| memory.write_all_at(bytes, start + at))
        };
        match write() {
            Err(error) if place_in(pid).is_some() => Err(error).context(format!("changing process {pid}")),
            _ => Ok(()),
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};
    use std::time::UNIX_EPOCH;

    use super::*;

    /// Bash's own variables come from `gettimeofday` and `time`.
    #[test]
    fn a_real_process_reads_each_shift_and_then_the_true_time() {
        let script = "echo; while read -r; do echo $EPOCHREALTIME $EPOCHSECONDS; done";
        let mut bash = Command::new("bash");
        let mut bash = bash
            .args(["-c", script])
            .env_clear()
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let (mut input, mut lines) =
            (bash.stdin.take().unwrap(), BufReader::new(bash.stdout.take().unwrap()).lines());
        let (vdso, pid) = (Vdso::own().unwrap(), bash.id() as i32);
        lines.next().unwrap().unwrap();
        for nanoseconds in [999_999_000, -1000, -600_250_000_000, 400 * 86_400_000_000_000, 0] {
            assert_eq!(vdso.compare(pid, nanoseconds), Clock::Wrong);
            vdso.shift(pid, nanoseconds, &[]).unwrap();
            assert_eq!(vdso.compare(pid, nanoseconds), Clock::Right);
            let now = || UNIX_EPOCH.elapsed().unwrap().as_secs_f64() + nanoseconds as f64 / 1e9;
            let before = now();
            writeln!(input).unwrap();
            let line = lines.next().unwrap().unwrap();
            let (exact, whole) = line.split_once(' ').unwrap();
            assert!((before - 1e-5..now() + 1e-5).contains(&exact.parse().unwrap()), "{line} {nanoseconds}");
            assert!((before - 1.1..now()).contains(&whole.parse().unwrap()), "{line} {nanoseconds}");
        }
        assert!(Code::shifting_by(1).bytes.len() as u64 <= ROOM);
        drop(input);
        bash.wait().unwrap();
    }
}
