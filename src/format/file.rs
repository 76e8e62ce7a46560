//! Reading text as people save it, and writing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use crate::error::{Error, InputError};

const SIZE_LIMIT: u64 = 2 << 30;

/// Reads UTF-8 or UTF-16, with or without a byte-order mark. Lines may end in CR alone.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let file = File::open(path).map_err(Error::io(path))?;
    let stated = file.metadata().map_or(0, |metadata| metadata.len());
    let mut bytes = Vec::new();
    if stated <= SIZE_LIMIT {
        bytes.reserve(stated as usize);
        file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
    }
    if stated.max(bytes.len() as u64) > SIZE_LIMIT {
        return Err(InputError::new("", "the file is larger than the limit of 2 GiB").in_file(path).into());
    }
    let text = decode(bytes).map_err(|error| error.in_file(path))?;
    Ok(if !text.contains('\n') && text.contains('\r') { text.replace('\r', "\n") } else { text })
}

fn decode(bytes: Vec<u8>) -> Result<String, InputError> {
    let unmarked = match bytes[..] {
        [1..=255, 0, ..] => Some((UTF_16LE, 0)),
        [0, 1..=255, ..] => Some((UTF_16BE, 0)),
        _ => None,
    };
    if let Some((encoding, mark)) = Encoding::for_bom(&bytes).or(unmarked) {
        let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..]);
        return text
            .map(Into::into)
            .ok_or_else(|| InputError::new("", format!("the file is not valid {}", encoding.name())));
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
        InputError::new(format_args!("line {line}"), "the text is neither UTF-8 nor UTF-16; save it as UTF-8")
    })
}

/// Reads the file and parses it. An error names the file.
pub fn read_with<T>(path: &Path, parse: impl FnOnce(String) -> Result<T, InputError>) -> Result<T, Error> {
    Ok(parse(read_text(path)?).map_err(|error| error.in_file(path))?)
}

/// Writes beside `path` and renames, so that a failure leaves any old file as it was. Makes missing folders.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), Error> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out).and_then(|()| out.flush())
    };
    let replace = || {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // Renaming over a device or a pipe would destroy it.
            return fill(&File::options().write(true).open(path)?);
        }
        let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let draft = tempfile::Builder::new().prefix(".streamgrid-").make_in(folder, |path| File::create_new(path))?;
        old.map_or(Ok(()), |old| draft.as_file().set_permissions(old.permissions()))?;
        fill(draft.as_file())?;
        draft.persist(target).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(Error::io(path))
}

pub fn write_text(path: &Path, text: &str) -> Result<(), Error> {
    write_whole(path, |out| out.write_all(text.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decodes_marks_and_utf16_and_places_a_bad_byte() {
        let text = "{\"ü\"}";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [[b"\xEF\xBB\xBF", text.as_bytes()].concat(), [b"\xFF\xFE", &little[..]].concat(), little, big] {
            assert_eq!(decode(bytes).unwrap(), text);
        }
        assert_eq!(decode(b"a\nb\xFC".to_vec()).unwrap_err().place(), "line 2");
    }

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_nothing_behind() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("plan.json");
        write_text(&path, "old").unwrap();
        assert!(write_whole(&path, |out| out.write_all(b"new").and(Err(io::Error::other("disk full")))).is_err());
        assert_eq!(read_text(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
