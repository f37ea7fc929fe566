//! Records back to back in one buffer, each after its length.

#[cfg(feature = "parquet")]
pub(crate) const HEAD_LEN: usize = size_of::<u32>();

#[inline]
pub(crate) fn append(record: &[u8], buffer: &mut Vec<u8>) {
    buffer.extend_from_slice(&(record.len() as u32).to_ne_bytes());
    buffer.extend_from_slice(record);
}

#[inline]
pub(crate) fn records(mut buffer: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let (len, rest) = buffer.split_first_chunk()?;
        let record;
        (record, buffer) = rest.split_at(u32::from_ne_bytes(*len) as usize);
        Some(record)
    })
}
