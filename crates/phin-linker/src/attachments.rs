//! What an upper crate stores beside the metadata.

use std::marker::PhantomData;

/// Data that a virtual machine keeps inline in each piece of metadata: mirrors, code entries, mark bits.
///
/// Each value starts as its default and is dropped with its arena. Arenas die in batches, in no set order, so a
/// destructor must not follow metadata pointers.
pub trait Attachments: Sized + Send + Sync {
    /// Stored in each class.
    type Class: Default + Send + Sync;
    /// Stored in each method.
    type Method: Default + Send + Sync;
    /// Stored in each field.
    type Field: Default + Send + Sync;
    /// Stored in each loader.
    type Loader: Default + Send + Sync;
    /// Stored in each module.
    type Module: Default + Send + Sync;
    /// Stored in each arena, the unit of unloading.
    type Arena: Default + Send + Sync;
}

/// No attachments, for metadata that must not outlive the scope `'id`.
///
/// Pointers and the names borrowed through them carry the scope in their type, so its owner can free them safely.
pub struct Scoped<'id>(PhantomData<fn(&'id ()) -> &'id ()>);

macro_rules! no_attachments {
    ($($marker:ty),*) => {$(
        impl Attachments for $marker {
            type Class = ();
            type Method = ();
            type Field = ();
            type Loader = ();
            type Module = ();
            type Arena = ();
        }
    )*};
}

no_attachments!((), Scoped<'_>);
