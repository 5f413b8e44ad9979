//! Folders that are written as URIs.

/// The absolute path in a `file://` URI with no host. `None` if it is not UTF-8.
pub fn file_path(uri: impl AsRef<[u8]>) -> Option<String> {
    let path = uri.as_ref().strip_prefix(b"file://").filter(|path| path.starts_with(b"/"))?;
    let path = percent_encoding::percent_decode(path).decode_utf8().ok()?;
    // A Windows path begins with its drive.
    let has_drive =
        matches!(path.as_bytes(), [_, drive, b':'] | [_, drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic());
    Some(if has_drive { path[1..].to_owned() } else { path.into_owned() })
}
