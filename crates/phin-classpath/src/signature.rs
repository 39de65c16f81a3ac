//! Whether a signed jar still has the contents that were signed (JAR File Specification, "Signature Validation").
//!
//! The digests are compared, and the signature block is read only to tell one signer from another.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use sha2::{Digest, Sha256, Sha384, Sha512};

use crate::manifest::{MANIFEST_NAME, Section};
use crate::{Manifest, Source};

const BLOCK_EXTENSIONS: [&str; 3] = ["RSA", "DSA", "EC"];

type Hash = fn(&[u8]) -> String;

/// Current JDKs take a jar that was signed with MD5 or SHA-1 for unsigned.
const ALGORITHMS: [(&str, Hash); 3] =
    [("SHA-256", hash::<Sha256>), ("SHA-384", hash::<Sha384>), ("SHA-512", hash::<Sha512>)];

fn hash<D: Digest>(bytes: &[u8]) -> String {
    STANDARD.encode(D::digest(bytes))
}

/// Who signed an entry, sorted: the issuer and serial number of each certificate, in DER.
pub type Signers = Vec<Vec<u8>>;

/// The signatures of one jar.
#[derive(Debug, Default)]
pub struct Signatures {
    /// The signers of each signed entry, with the position of its section in the manifest.
    entries: HashMap<String, (Signers, usize)>,
    /// The message with which Java refuses every entry, because the manifest has changed.
    refusal: Option<String>,
}

impl Signatures {
    /// Reads the signature files of `source`. A jar without any has no signed entries.
    pub fn of(source: &Source) -> Self {
        let mut signatures = Self::default();
        let Some(manifest) = source.manifest() else { return signatures };
        let files = source.names_under("META-INF/").unwrap_or_default();
        for stem in files.iter().filter_map(|name| name.strip_suffix(".SF")).filter(|it| it.matches('/').count() == 1) {
            let read = |name: &str| source.read(name).ok().flatten();
            let block = BLOCK_EXTENSIONS.iter().find_map(|extension| read(&format!("{stem}.{extension}")));
            let signer = block.and_then(|block| signer(&block).ok());
            let file = read(&format!("{stem}.SF")).and_then(|text| Manifest::parse(&text).ok());
            if let (Some(signer), Some(file), Some(text)) = (signer, file, read(MANIFEST_NAME)) {
                let refusal = signatures.add(&signer, &file, manifest, &text).err();
                signatures.refusal = signatures.refusal.or(refusal);
            }
        }
        signatures.entries.values_mut().for_each(|(signers, _)| signers.sort());
        signatures
    }

    /// Adds the entries that a signature `file` covers. `text` is what `manifest` was parsed from.
    fn add(&mut self, signer: &[u8], file: &Manifest, manifest: &Manifest, text: &[u8]) -> Result<(), String> {
        let is_intact = compare(&file.main, "-Digest-Manifest", text).is_some_and(|(_, matches)| matches);
        let bytes_of = |section: &Section| text.get(section.range.clone()).unwrap_or_default();
        let main = compare(&file.main, "-Digest-Manifest-Main-Attributes", bytes_of(&manifest.main));
        if !is_intact && main.is_some_and(|(_, matches)| !matches) {
            return Err("Invalid signature file digest for Manifest main attributes".into());
        }
        let positions: HashMap<_, _> = manifest.sections.iter().map(Section::name).zip(0..).collect();
        for signed in file.sections.iter().filter(|section| compare(section, "-Digest", &[]).is_some()) {
            let name = signed.name();
            let Some(&position) = positions.get(name) else {
                return Err(format!("no manifest section for signature file entry {name}"));
            };
            let changed = || compare(signed, "-Digest", bytes_of(&manifest.sections[position])).filter(|it| !it.1);
            if let Some((algorithm, _)) = (!is_intact).then(changed).flatten() {
                return Err(format!("invalid {algorithm} signature file digest for {name}"));
            }
            self.entries.entry(name.to_owned()).or_insert((Signers::new(), position)).0.push(signer.to_vec());
        }
        Ok(())
    }

    /// Whether the jar has no signature that Java heeds.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.refusal.is_none()
    }

    /// The signers of the entry `name`, which are none if it is unsigned.
    pub fn signers(&self, name: &str) -> &[Vec<u8>] {
        self.entries.get(name).map_or(&[], |(signers, _)| signers)
    }

    /// The message of the `SecurityException` with which Java refuses the entry `name` of `source`, if it does.
    pub fn refusal(&self, source: &Source, name: &str, contents: &[u8]) -> Option<String> {
        self.refusal.clone().or_else(|| {
            let section = source.manifest()?.sections.get(self.entries.get(name)?.1)?;
            let (algorithm, matches) = compare(section, "-Digest", contents)?;
            (!matches).then(|| format!("{algorithm} digest error for {name}"))
        })
    }
}

/// The algorithm of the attribute whose name ends in `suffix`, and whether its value is the digest of `bytes`.
fn compare(section: &Section, suffix: &str, bytes: &[u8]) -> Option<(&'static str, bool)> {
    ALGORITHMS.iter().find_map(|(name, hash)| Some((*name, section.get(&format!("{name}{suffix}"))? == hash(bytes))))
}

/// The identifier of the signer in a PKCS #7 block (RFC 5652, section 5).
fn signer(block: &[u8]) -> yasna::ASN1Result<Vec<u8>> {
    fn elements(sequence: yasna::BERReader<'_, '_>) -> yasna::ASN1Result<Vec<Vec<u8>>> {
        sequence.collect_sequence_of(|element| element.read_der())
    }
    let signed_data = yasna::parse_ber(block, |content| {
        content.read_sequence(|content| {
            content.next().read_oid()?;
            content.next().read_tagged(yasna::Tag::context(0), elements)
        })
    })?;
    let infos = yasna::parse_ber(signed_data.last().map_or(&[], Vec::as_slice), |set| set.collect_set_of(elements))?;
    Ok(infos.iter().filter_map(|info| info.get(1)).flatten().copied().collect())
}
