use std::io::Write;

use super::*;

fn compress_in_each_format(text: &[u8]) -> [Vec<u8>; 3] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut bgzip = noodles_bgzf::io::Writer::new(Vec::new());
    gzip.write_all(text).unwrap();
    bgzip.write_all(text).unwrap();
    [gzip.finish().unwrap(), bgzip.finish().unwrap(), zstd::encode_all(text, 1).unwrap()]
}

#[test]
fn line_order_and_numbers_are_independent_of_compression_and_thread_count() {
    let mut lines: Vec<String> = (1..60_000).map(|n| n.to_string().repeat(n % 17)).collect();
    lines[30_000] = "long".repeat(200_000);
    let text = format!("\u{feff}header\r\n{}", lines.join("\r\n"));
    let file = tempfile::NamedTempFile::new().unwrap();
    for bytes in compress_in_each_format(text.as_bytes()).into_iter().chain([text.into_bytes()]) {
        std::fs::write(&file, bytes).unwrap();
        for threads in [1, 3] {
            let mut reader = LineReader::open(file.path()).unwrap();
            assert_eq!(reader.peek_line().unwrap().unwrap().bytes, b"header");
            assert_eq!(reader.next_line().unwrap().unwrap().number, Some(1));
            let mut seen = Vec::new();
            let to_owned = |line: Line| Ok((line.number.unwrap(), line.text()?.to_owned()));
            let parse = |block: LineBlock| block.lines().map(to_owned).collect::<Result<Vec<_>>>();
            let sink = |block| {
                seen.extend(block);
                Ok(())
            };
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| reader.map_blocks(parse, sink)).unwrap();
            assert!(seen.into_iter().eq((2..).zip(lines.iter().cloned())));
        }
    }
}

#[test]
fn compressed_file_truncated_at_any_offset_is_an_error() {
    let text = "a line of text\n".repeat(9_000);
    let read = |bytes: &[u8]| read_up_to(&mut decompress(Cursor::new(bytes.to_vec()))?, usize::MAX);
    for bytes in compress_in_each_format(text.as_bytes()) {
        assert_eq!(read(&bytes).unwrap(), text.as_bytes());
        // Less than the magic number is a plain file.
        assert!((4..bytes.len()).all(|end| read(&bytes[..end]).is_err()));
    }
}
