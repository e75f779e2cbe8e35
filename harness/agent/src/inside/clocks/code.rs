//! The x86-64 code that replaces the vDSO's three readers of the wall clock. Each asks the kernel, and adds the
//! shift. No I/O.

const BILLION: i32 = 1_000_000_000;
pub const JUMP_BYTES: usize = 5;
/// More than the code takes.
pub const ROOM: u64 = 256;

/// The functions that are replaced, in the order of `Code::entries`.
pub const READERS: [&str; 3] = ["__vdso_clock_gettime", "__vdso_gettimeofday", "__vdso_time"];

/// Every shift gives the same instructions in the same places, so a thread may be among them when it changes.
pub struct Code {
    pub bytes: Vec<u8>,
    pub entries: [u64; 3],
}

/// Adds to the seconds and their fraction at `rsi`. There are `whole` parts to a second.
#[rustfmt::skip]
fn add(seconds: i64, parts: i32, whole: i32) -> Vec<u8> {
    [
        &[0x48, 0xba][..], &seconds.to_le_bytes(), // mov rdx, seconds
        &[0x48, 0x8b, 0x4e, 0x08], // mov rcx, [rsi+8]
        &[0x48, 0x81, 0xc1], &parts.to_le_bytes(), // add rcx, parts
        &[0x48, 0x81, 0xf9], &whole.to_le_bytes(), // cmp rcx, whole
        &[0x7c, 0x0a], // jl past the carry
        &[0x48, 0x81, 0xe9], &whole.to_le_bytes(), // sub rcx, whole
        &[0x48, 0xff, 0xc2], // inc rdx
        &[0x48, 0x89, 0x4e, 0x08], // mov [rsi+8], rcx
        &[0x48, 0x01, 0x16], // add [rsi], rdx
    ]
    .concat()
}

/// `test`, which ends in the opcode of a short jump, and then `body`, which that jump skips.
fn unless(test: &[u8], body: &[u8]) -> Vec<u8> {
    [test, &[body.len() as u8], body].concat()
}

/// Makes a system call, and runs `then` if it succeeds.
fn asking(number: u8, then: &[u8]) -> Vec<u8> {
    let failed = [0xb8, number, 0, 0, 0, 0x0f, 0x05, 0x85, 0xc0, 0x75]; // mov eax, number; syscall; test; jnz
    [unless(&failed, then), vec![0xc3]].concat()
}

impl Code {
    pub fn shifting_by(nanoseconds: i64) -> Self {
        let (seconds, nanoseconds) =
            (nanoseconds.div_euclid(BILLION.into()), nanoseconds.rem_euclid(BILLION.into()) as i32);
        // The wall clocks are numbered 0, 5, 8 and 11.
        let is_late = [0x83, 0xff, 0x0b, 0x77]; // cmp edi, 11; ja
        let is_other = [0xb9, 0x21, 0x09, 0, 0, 0x0f, 0xa3, 0xf9, 0x73]; // mov ecx, 0x921; bt ecx, edi; jnc
        let clock_gettime =
            asking(228, &unless(&is_late, &unless(&is_other, &add(seconds, nanoseconds, BILLION))));

        let is_null = [0x48, 0x89, 0xfe, 0x48, 0x85, 0xff, 0x74]; // mov rsi, rdi; test rdi, rdi; jz
        let gettimeofday = asking(96, &unless(&is_null, &add(seconds, nanoseconds / 1000, BILLION / 1000)));

        let entries = [0, clock_gettime.len(), clock_gettime.len() + gettimeofday.len()];
        let call = [0x57, 0x51, 0x51, 0x31, 0xff, 0x48, 0x89, 0xe6, 0xe8]; // push rdi, 16 bytes; edi = 0; rsi = rsp; call
        let back = -((entries[2] + call.len() + 4) as i32);
        let is_unwanted = [0x58, 0x59, 0x5f, 0x48, 0x85, 0xff, 0x74]; // pop rax, rcx, rdi; test rdi, rdi; jz
        let time =
            [&call[..], &back.to_le_bytes(), &unless(&is_unwanted, &[0x48, 0x89, 0x07]), &[0xc3]].concat();

        Self {
            bytes: [clock_gettime, gettimeofday, time].concat(),
            entries: entries.map(|entry| entry as u64),
        }
    }
}

pub fn jump(from: u64, to: u64) -> Vec<u8> {
    let distance = to.wrapping_sub(from + JUMP_BYTES as u64) as u32;
    [&[0xe9][..], &distance.to_le_bytes()].concat()
}
