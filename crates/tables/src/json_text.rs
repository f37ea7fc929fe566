//! Writing text as a JSON string.

/// Appends `text` in quotes. Bytes that are not UTF-8 pass as they are, so that none is lost.
pub fn append_string(mut text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    while let Some(at) = text.iter().position(|&byte| matches!(byte, ..0x20 | b'"' | b'\\')) {
        out.extend_from_slice(&text[..at]);
        match text[at] {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            byte @ ..0x20 => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
            byte => out.extend_from_slice(&[b'\\', byte]),
        }
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_character_reads_back() {
        let text: String = (0..0x300).filter_map(char::from_u32).collect();
        let mut json = Vec::new();
        super::append_string(text.as_bytes(), &mut json);
        assert_eq!(serde_json::from_slice::<String>(&json).unwrap(), text);
    }
}
