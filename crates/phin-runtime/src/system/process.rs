//! The process's own build and limits.

/// The hash of the executable's contents that its linker has left in it.
pub fn build_id() -> Option<&'static [u8]> {
    const BUILD_ID: u32 = 3;
    unsafe extern "C" fn first(object: *mut libc::dl_phdr_info, _: usize, found: *mut libc::c_void) -> libc::c_int {
        // SAFETY: The C library passes an object's description, and the address of the variable below.
        unsafe { found.cast::<Option<libc::dl_phdr_info>>().write(Some(*object)) };
        1
    }

    let mut executable: Option<libc::dl_phdr_info> = None;
    // SAFETY: The callback writes only that variable. The executable comes first, and stays mapped with its headers and
    // the segments that they describe.
    let mut segments = unsafe {
        libc::dl_iterate_phdr(Some(first), (&raw mut executable).cast());
        let libc::dl_phdr_info { dlpi_addr: base, dlpi_phdr, dlpi_phnum, .. } = executable?;
        let notes =
            std::slice::from_raw_parts(dlpi_phdr, dlpi_phnum.into()).iter().filter(|it| it.p_type == libc::PT_NOTE);
        notes.map(move |it| std::slice::from_raw_parts((base + it.p_vaddr) as *const u8, it.p_memsz as usize))
    };
    segments.find_map(|mut notes| {
        loop {
            let header = notes.split_off(..size_of::<[u32; 3]>())?.as_chunks().0;
            let [name, contents, kind] = [0, 1, 2].map(|word| u32::from_ne_bytes(header[word]));
            let [name, contents] = [name, contents].map(|size| notes.split_off(..size.next_multiple_of(4) as usize));
            if (name?, kind) == (b"GNU\0", BUILD_ID) {
                return contents;
            }
        }
    })
}

/// Lets the process open as many files as it may ever be allowed. Servers count on a JVM doing this.
pub fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: The limit is ours to write. A failure leaves the old one.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &raw mut limit) == 0 {
            limit.rlim_cur = limit.rlim_max;
            libc::setrlimit(libc::RLIMIT_NOFILE, &raw const limit);
        }
    }
}
