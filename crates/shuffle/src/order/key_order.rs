//! Key orders and groupings.
//!
//! The engine sorts bytes and nothing else. Any other order is a function from a key to bytes,
//! called once for a record and not once for a comparison.

use std::sync::Arc;

use overhand_formats::{Writable, key_encoding};

/// Turns a key into bytes that sort as the key should.
pub trait SortKey: Send + Sync {
    /// No result may be a proper prefix of another: see [`append_field`].
    fn append(&self, key: &[u8], out: &mut Vec<u8>);
}

#[derive(Clone, Default)]
pub enum KeyOrder {
    /// By the bytes of the key.
    #[default]
    Bytes,
    /// By derived bytes, and among keys that tie, by their own.
    Derived(Arc<dyn SortKey>),
}

impl KeyOrder {
    /// Hadoop's order for keys of this type.
    pub fn of(key: Writable) -> Self {
        if key.sorts_as_bytes() { Self::Bytes } else { Self::Derived(Arc::new(key)) }
    }

    /// The bytes that `key` sorts by, which end with `key`. `buffer` may be used to hold them.
    #[inline]
    pub fn sort_key<'a>(&self, key: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
        let Self::Derived(order) = self else { return key };
        buffer.clear();
        order.append(key, buffer);
        buffer.extend_from_slice(key);
        buffer
    }

    #[inline]
    pub fn is_derived(&self) -> bool {
        matches!(self, Self::Derived(_))
    }
}

impl SortKey for Writable {
    fn append(&self, key: &[u8], out: &mut Vec<u8>) {
        if self.sorts_as_bytes() {
            append_field(key, false, out);
        } else {
            self.append_sort_key(key, out);
        }
    }
}

/// Appends `field` so that it sorts as its bytes do, or in reverse, whatever comes after it.
pub fn append_field(field: &[u8], descending: bool, out: &mut Vec<u8>) {
    let start = out.len();
    key_encoding::append_text(field, out);
    if descending {
        key_encoding::invert(&mut out[start..]);
    }
}

/// Says where a group of sorted records ends. It never reorders anything.
pub trait Grouping: Send + Sync {
    /// Whether the key `next` belongs to the group that began with `first`.
    fn same_group(&self, first: &[u8], next: &[u8]) -> bool;

    /// The leading bytes of `sort_key` that the sort keys of its group, and no others, start with.
    /// A grouping that knows them, for every key or none, lets a merge run on several threads.
    fn group_prefix<'a>(&self, _sort_key: &'a [u8]) -> Option<&'a [u8]> {
        None
    }

    /// For a report: the fields that `key` shares with its group, as text, if they are known.
    fn shared_fields(&self, _key: &[u8]) -> Option<Vec<u8>> {
        None
    }
}

/// Keys that tie under an order are one group.
impl Grouping for Arc<dyn SortKey> {
    fn same_group(&self, first: &[u8], next: &[u8]) -> bool {
        thread_local!(static KEYS: std::cell::RefCell<Vec<u8>> = const { std::cell::RefCell::new(Vec::new()) });
        KEYS.with_borrow_mut(|keys| {
            keys.clear();
            self.append(first, keys);
            let middle = keys.len();
            self.append(next, keys);
            keys[..middle] == keys[middle..]
        })
    }
}
