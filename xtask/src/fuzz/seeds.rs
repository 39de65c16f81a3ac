//! The inputs that each target starts from.

use anyhow::{Context, Result};
use phin_classfile::ClassFile;
use phin_classpath::{Jdk, Jimage};
use phin_mutants::Subjects;

pub fn of(target: &str, jdk: &Jdk) -> Result<Vec<Vec<u8>>> {
    if target == "jimage" {
        return Ok(vec![small_image()]);
    }
    let image = Jimage::open(jdk.jimage_path().context("the JDK has no runtime image")?)?;
    let small = image.classes().filter(|class| class.module() == "java.base" && (600..4000).contains(&class.size()));
    let mut classes = small.step_by(10).map(|class| Ok(class.read()?.into())).collect::<Result<Vec<Vec<u8>>>>()?;
    if target == "signature" {
        let classes = classes.iter().map(|bytes| ClassFile::parse(bytes)).collect::<Result<Vec<_>, _>>()?;
        let texts = classes
            .iter()
            .flat_map(|class| class.methods().map(|method| method.signature()).chain([class.signature()]));
        return Ok(texts.flatten().map(|text| text.as_bytes().into()).collect());
    }
    // Some mutants have old versions and subroutines, which no class of the JDK has.
    classes.extend(
        Subjects::of(jdk)?.mutants(0..400).into_iter().map(|mutant| mutant.bytes).filter(|bytes| bytes.len() < 4000),
    );
    Ok(classes)
}

/// A runtime image with the class `/m/p/A.class` three times: as it is, deflated, and with shared strings.
fn small_image() -> Vec<u8> {
    const STRINGS: &str = "\0m\0p\0A\0class\0zip\0compact-cp\0(L;)V\0";
    let string = |text: &str| STRINGS.find(&format!("\0{text}\0")).unwrap_or_default() as u8 + 1;
    let compressed = |compressor, payload: &[u8], size: u8| {
        let sizes = [payload.len() as u64, size.into()].map(u64::to_ne_bytes).concat();
        let names = [string(compressor).into(), 0].map(u32::to_ne_bytes).concat();
        ([&0xcafe_fafa_u32.to_ne_bytes()[..], &sizes, &names, &[1], payload].concat(), size)
    };
    // Two constants: the shared text "A", and the shared descriptor `(Lp/A;)V`.
    let shared = [23, 0xa0 | string("A"), 25, 0xa0 | string("(L;)V"), 0xa2, 0xa0 | string("p"), 0xa0 | string("A")];
    let resources = [
        (b"plain".to_vec(), 0),
        compressed("zip", b"\x78\x9c\x73\x04\x00\x00\x42\x00\x42", 1),
        compressed("compact-cp", &[&b"\xca\xfe\xba\xbe\0\0\0\x34\0\x03"[..], &shared].concat(), 25),
    ];
    let (mut offsets, mut locations, mut contents) = (Vec::new(), Vec::new(), Vec::new());
    for (stored, size) in resources {
        let (compressed_size, size) = if size == 0 { (0, stored.len() as u8) } else { (stored.len() as u8, size) };
        let values =
            [string("m"), string("p"), string("A"), string("class"), contents.len() as u8, compressed_size, size];
        offsets.push(locations.len() as u32);
        locations.extend((1..).zip(values).flat_map(|(kind, value): (u8, _)| [kind << 3, value]).chain([0]));
        contents.extend(stored);
    }
    let header = [0xcafe_dada, 1 << 16, 0, 3, 3, locations.len() as u32, STRINGS.len() as u32];
    let words = header.into_iter().chain([!0, !1, !2]).chain(offsets).flat_map(u32::to_ne_bytes);
    words.chain(locations).chain(STRINGS.bytes()).chain(contents).collect()
}

#[test]
fn the_small_image_holds_its_three_resources() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, small_image()).unwrap();
    let image = Jimage::open(file.path()).unwrap();
    let read: Vec<_> = image.classes().map(|class| class.read().unwrap()).collect();
    assert_eq!(read, [&b"plain"[..], b"A", b"\xca\xfe\xba\xbe\0\0\0\x34\0\x03\x01\0\x01A\x01\0\x08(Lp/A;)V"]);
}
