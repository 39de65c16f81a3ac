//! Mutations of the pool, the flags, the declarations, the attributes and the version.

use fastrand::Rng;
use phin_classfile::write::{Attribute, Class, Contents, Entry, Pool};
use phin_classfile::{ClassFlags, FieldFlags, MethodFlags, PoolIndex, Tag, Version};

use crate::{nudge, nudge_byte, pick};

/// What a text is most likely to be wrong about.
const FRAGMENTS: [&[u8]; 18] = [
    b"",
    b".",
    b"/",
    b";",
    b"[",
    b"<",
    b">",
    b"(",
    b")",
    b"V",
    b"J",
    b"L",
    b"-",
    b"7",
    b"\0",
    b"\xc0\x80",
    b"\xc3\xa9",
    b"\xc1\x81",
];

const ATTRIBUTE_NAMES: [&str; 16] = [
    "BootstrapMethods",
    "Code",
    "ConstantValue",
    "Deprecated",
    "EnclosingMethod",
    "Exceptions",
    "InnerClasses",
    "LocalVariableTable",
    "LocalVariableTypeTable",
    "MethodParameters",
    "NestHost",
    "NestMembers",
    "PermittedSubclasses",
    "Record",
    "Signature",
    "StackMapTable",
];

/// The index of an entry that `accepts` approves.
pub fn find(pool: &Pool, rng: &mut Rng, accepts: impl Fn(&Entry) -> bool) -> Option<PoolIndex> {
    let indices = (1..pool.count() as u16).map(PoolIndex);
    rng.choice(indices.filter(|&index| pool.get(index).is_some_and(&accepts)).collect::<Vec<_>>())
}

/// Usually another entry of the same kind; sometimes any index.
pub fn redirect(index: PoolIndex, pool: &Pool, rng: &mut Rng) -> Option<PoolIndex> {
    match pool.get(index) {
        Some(old) if rng.u8(..4) != 0 => find(pool, rng, |entry| entry.tag == old.tag),
        _ => Some(PoolIndex(rng.u16(..=pool.count() as u16))),
    }
}

/// Redirects the index that starts at `at`.
pub fn redirect_at(bytes: &mut [u8], at: usize, pool: &Pool, rng: &mut Rng) -> Option<()> {
    let index = bytes.get_mut(at..)?.first_chunk_mut()?;
    *index = redirect(PoolIndex(u16::from_be_bytes(*index)), pool, rng)?.0.to_be_bytes();
    Some(())
}

pub fn pool_entry(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let index = find(&class.pool, rng, |entry| entry.tag != Tag::Utf8)?;
    let mut entry = class.pool.get(index)?.clone();
    match rng.u8(..4) {
        0 => {
            let size = entry.contents.len();
            entry.tag = class.pool.get(find(&class.pool, rng, |other| other.contents.len() == size)?)?.tag;
        }
        1 => nudge_byte(&mut entry.contents, rng)?,
        _ => {
            let at = entry.contents.len().saturating_sub(rng.choice([2, 4])?);
            redirect_at(&mut entry.contents, at, &class.pool, rng)?;
        }
    }
    *class.pool.get_mut(index)? = entry;
    Some(())
}

pub fn text(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let index = find(&class.pool, rng, |entry| entry.tag == Tag::Utf8)?;
    let text = &mut class.pool.get_mut(index)?.contents;
    if rng.u8(..10) == 0 {
        *text = rng.choice(["", "<init>", "<clinit>", "java/lang/Object", "[I"])?.into();
        return Some(());
    }
    let start = rng.choice([0, text.len(), rng.clone().usize(..=text.len())])?;
    let end = text.len().min(start + rng.usize(..2));
    text.splice(start..end, rng.choice(FRAGMENTS)?.iter().copied());
    Some(())
}

pub fn flags(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let bit = 1 << rng.u8(..16);
    match rng.u8(..4) {
        0 => class.access_flags ^= ClassFlags::from_bits_retain(bit),
        1 => pick(&mut class.fields, rng)?.access_flags ^= FieldFlags::from_bits_retain(bit),
        _ => pick(&mut class.methods, rng)?.access_flags ^= MethodFlags::from_bits_retain(bit),
    }
    Some(())
}

/// Changes the supertypes, or renames, repeats or drops a member.
pub fn declaration(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let other = redirect(class.this_class, &class.pool, rng)?;
    match rng.u8(..8) {
        0 => class.super_class = Some(other),
        1 => class.interfaces.push(other),
        2 => class.interfaces.extend_from_within(..),
        3 => class.fields.push(rng.choice(&class.fields)?.clone()),
        4 => class.methods.push(rng.choice(&class.methods)?.clone()),
        5 => drop(class.fields.remove(rng.choice(0..class.fields.len())?)),
        6 => {
            pick(&mut class.methods, rng)?.name = class.pool.utf8(rng.choice(["<init>", "<clinit>", "wait", "clone"])?)
        }
        _ => pick(&mut class.methods, rng)?.name = rng.choice(&class.methods)?.name,
    }
    Some(())
}

/// Makes a method descriptor another well-formed one, for all that use it.
pub fn descriptor(class: &mut Class, rng: &mut Rng) -> Option<()> {
    const TYPES: [&str; 8] = [
        "I",
        "J",
        "F",
        "[I",
        "Ljava/lang/Object;",
        "[Ljava/lang/Object;",
        "Ljava/lang/Number;",
        "Ljava/lang/Runnable;",
    ];
    let index = find(&class.pool, rng, |entry| entry.tag == Tag::Utf8 && entry.contents.starts_with(b"("))?;
    let text = &mut class.pool.get_mut(index)?.contents;
    let close = text.iter().position(|&byte| byte == b')')?;
    let replaced = rng.choice([1..1, close..close, 1..close, close + 1..text.len(), close + 1..text.len()])?;
    text.splice(replaced, rng.choice(TYPES)?.bytes());
    Some(())
}

pub fn attribute(class: &mut Class, rng: &mut Rng) -> Option<()> {
    let attributes: &mut Vec<Attribute> = match rng.u8(..6) {
        0 => &mut pick(&mut class.fields, rng)?.attributes,
        1 => &mut pick(&mut class.methods, rng)?.attributes,
        2 => &mut pick(&mut class.methods, rng)?.code_mut()?.attributes,
        _ => &mut class.attributes,
    };
    let position = rng.choice(0..attributes.len())?;
    match (rng.u8(..8), &mut attributes[position].contents) {
        (0, _) => attributes.push(attributes[position].clone()),
        (1, _) => drop(attributes.remove(position)),
        (2, _) => attributes[position].name = class.pool.utf8(rng.choice(ATTRIBUTE_NAMES)?),
        (3, Contents::Bytes(bytes)) => bytes.resize(bytes.len().saturating_add_signed(rng.isize(-2..=2)), 0),
        (4, Contents::Bytes(bytes)) => {
            let at = 2 * rng.usize(..=bytes.len() / 2);
            redirect_at(bytes, at, &class.pool, rng)?;
        }
        (_, Contents::Bytes(bytes)) => nudge_byte(bytes, rng)?,
        _ => return None,
    }
    Some(())
}

pub fn version(class: &mut Class, rng: &mut Rng) -> Option<()> {
    class.version = Version::new(rng.u16(43..=71), if rng.u8(..4) == 0 { nudge(0, rng) } else { 0 });
    Some(())
}
