//! Copies a folder of classes and resources, such as an unpacked jar, and moves a package on the way.
//!
//! ```text
//! cargo run --example rename_package -- com.google.gson acme.shaded.gson unpacked shaded
//! ```

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use phin_classfile::rename::Renamer;
use phin_classfile::{ClassFile, write};
use walkdir::WalkDir;

fn rename(name: &str, bytes: Vec<u8>, renamer: &Renamer) -> Result<Vec<u8>, Box<dyn Error>> {
    if name.ends_with(".class") {
        let mut class = write::Class::from(&ClassFile::parse(&bytes)?);
        renamer.apply(&mut class)?;
        Ok(class.to_bytes()?)
    } else if name.starts_with("META-INF/services/") {
        Ok(str::from_utf8(&bytes)?
            .lines()
            .flat_map(|line| format!("{}\n", renamer.name(line.trim())).into_bytes())
            .collect())
    } else {
        Ok(bytes)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let [old, new, input, output] = &env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: rename_package OLD NEW INPUT-FOLDER OUTPUT-FOLDER".into());
    };
    let mut renamer = Renamer::new();
    renamer.package(old, new);
    for entry in WalkDir::new(input) {
        let entry = entry?;
        if entry.file_type().is_file() {
            let name = entry.path().strip_prefix(input)?.to_string_lossy().replace('\\', "/");
            let renamed =
                rename(&name, fs::read(entry.path())?, &renamer).map_err(|error| format!("{name}: {error}"))?;
            let path = Path::new(output).join(renamer.path(&name));
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            fs::write(path, renamed)?;
        }
    }
    Ok(())
}
