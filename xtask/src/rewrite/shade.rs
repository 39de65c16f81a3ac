//! Jackson and H2, which lean on reflection, signatures, annotations and services, move to other packages with a
//! program that uses them. The program must print the same.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::Result;
use phin_classfile::rename::Renamer;
use phin_classfile::{ClassFile, Constant, write};
use phin_classpath::Jdk;
use phin_testkit::{Entries, entries_of, fixtures, jar, javac, run};

use super::{TIME_LIMIT, hotspot, jars_in, refusals, report, write_jar};
use crate::maven;

const LIBRARIES: [&str; 2] = ["com.fasterxml.jackson.core:jackson-databind:2.17.2", "com.h2database:h2:2.3.232"];
const MOVES: [(&str, &str); 2] = [("com/fasterxml/jackson", "acme/shaded/json"), ("org/h2", "acme/shaded/sql")];

pub fn shade(jdk: &Jdk, work: &Path) -> Result<bool> {
    let (mut originals, program) = (jars_in(&maven::fetch(&LIBRARIES)?)?, work.join("program"));
    let arguments: [OsString; 3] =
        ["-cp".into(), env::join_paths(&originals)?, fixtures("rewrite/shaded/Orders.java").into()];
    javac(jdk, &program, arguments)?;
    originals.push(program);

    let mut renamer = Renamer::new();
    MOVES.iter().for_each(|(old, new)| _ = renamer.package(old, new));
    let (mut jars, mut count, mut stale) = (Vec::new(), 0, 0);
    for (number, original) in originals.iter().enumerate() {
        let mut shaded = Entries::new();
        for (name, mut bytes) in entries_of(original)? {
            if name.ends_with(".class") {
                let mut class = write::Class::from(&ClassFile::parse(&bytes)?);
                renamer.apply(&mut class)?;
                bytes = class.to_bytes()?;
                (count, stale) = (count + 1, stale + count_old_names(&ClassFile::parse(&bytes)?));
            } else if name.starts_with("META-INF/services/") {
                bytes =
                    str::from_utf8(&bytes)?.lines().map(|line| renamer.name(line) + "\n").collect::<String>().into();
            } else if name.ends_with(".zip") {
                // H2 keeps its resources in an archive of its own, and finds them there by its package's name.
                fs::write(work.join("inner.zip"), bytes)?;
                bytes = jar(entries_of(&work.join("inner.zip"))?
                    .into_iter()
                    .map(|(name, bytes)| (renamer.path(&name), bytes)))?;
            }
            shaded.insert(renamer.path(&name), bytes);
        }
        jars.push(write_jar(work.join(format!("shaded-{number}.jar")), &shaded)?);
    }

    let output = |jars: &[PathBuf]| -> Result<String> {
        Ok(run(hotspot(jdk).arg("-cp").arg(env::join_paths(jars)?).arg("Orders"), TIME_LIMIT)?.succeeded()?.stdout)
    };
    let (expected, printed) = (output(&originals)?, output(&jars)?);
    let moved_back = MOVES
        .iter()
        .fold(printed.clone(), |text, (old, new)| text.replace(&new.replace('/', "."), &old.replace('/', ".")));
    if moved_back != expected {
        println!("It printed:\n{printed}\nUnshaded, it printed:\n{expected}");
    }
    let before = refusals(hotspot(jdk), &originals)?;
    let mut before: Vec<_> =
        before.into_iter().map(|(class, error)| (renamer.name(&class).into_owned(), error)).collect();
    before.sort();
    let links =
        format!("HotSpot links them all but the {} whose optional libraries are absent, as before", before.len());
    Ok(report(&format!("{count} shaded classes keep {stale} old names"), stale == 0)
        & report(&links, refusals(hotspot(jdk), &jars)?.into_iter().eq(before))
        & report("The program prints the same, with the new names", moved_back == expected && printed != expected))
}

fn count_old_names(class: &ClassFile<'_>) -> usize {
    let texts = class.pool().iter().filter_map(|(_, constant)| match constant {
        Constant::Utf8(text) => Some(text.to_str_lossy()),
        _ => None,
    });
    let is_old = |text: &str| MOVES.iter().any(|(old, _)| text.starts_with(old) || text.contains(&format!("L{old}/")));
    texts.filter(|text| is_old(text)).inspect(|text| println!("{}: {text}", class.name())).count()
}
