use ndarray::array;

use super::*;
use crate::table::tests::write_temp_file;

const SQUARE: [f32; 9] = [1.0, 0.5, -0.25, 0.5, 1.0, 0.0, -0.25, 0.0, 1.0];

#[cfg(feature = "numpy")]
fn encode_npy(kind: &str, shape: &str, bytes: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let header = format!("{{'descr': '{kind}', 'fortran_order': False, 'shape': ({shape}), }}\n");
    let start =
        [&b"\x93NUMPY\x01\x00"[..], &(header.len() as u16).to_le_bytes(), header.as_bytes()];
    start.concat().into_iter().chain(bytes).collect()
}

fn encode_f32(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn encode_f64(values: &[f32]) -> Vec<u8> {
    values.iter().flat_map(|&value| f64::from(value).to_le_bytes()).collect()
}

#[cfg(feature = "numpy")]
fn encode_npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    use std::io::Write;

    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// The same matrix in every format.
fn encode_all_formats() -> Vec<Vec<u8>> {
    let triangle = [1.0, 0.5, 1.0, -0.25, 0.0, 1.0];
    let texts = [
        "1 0.5 -0.25 \n0.5 1 0 \n-0.25 0 1 \n",
        "1,0.5,-0.25\r\n0.5,1,0\r\n-0.25,0,1\r\n",
        "1;0,5;-0,25\n0,5;1;0\n-0,25;0;1\n",
        "1\n0.5\t1\n-0.25\t0\t1\n",
        "1\t0\t0\n0.5\t1\t0\n-0.25\t0\t1\n",
        "1 0.5 -0.25\nNA 1 0\nNA NA 1\n",
        "4 1 -0.5\n1 1 0\n-0.5 0 1\n",
        ",0,1,2\n0,1,0.5,-0.25\n1,0.5,1,0\n2,-0.25,0,1\n",
        "\ta\tb\tc\na\t1\t0.5\t-0.25\nb\t0.5\t1\t0\nc\t-0.25\t0\t1\n",
        "a b c\na 1 0.5 -0.25\nb 0.5 1 0\nc -0.25 0 1\n",
        "a b c\n1 0.5 -0.25\n0.5 1 0\n-0.25 0 1\n",
        "a 1 0.5 -0.25\nb 0.5 1 0\nc -0.25 0 1\n",
        "SNP_A SNP_B R\na b 0.5\na c -0.25\nb c 0\n",
    ];
    let mut formats: Vec<Vec<u8>> = texts.map(Into::into).into();
    formats.extend([
        encode_f32(&SQUARE),
        encode_f64(&SQUARE),
        encode_f32(&triangle),
        encode_f64(&triangle),
    ]);
    #[cfg(feature = "numpy")]
    formats.extend(encode_numpy_formats());
    formats
}

#[cfg(feature = "numpy")]
fn encode_numpy_formats() -> [Vec<u8>; 3] {
    let indices =
        |values: [i32; 5]| encode_npy("<i4", "5,", values.into_iter().flat_map(i32::to_le_bytes));
    [
        encode_npy("<f8", "3, 3", encode_f64(&SQUARE)),
        encode_npz(&[("anything.npy", encode_npy("<f4", "3, 3", encode_f32(&SQUARE)))]),
        encode_npz(&[
            ("row.npy", indices([0, 1, 1, 2, 2])),
            ("col.npy", indices([0, 0, 1, 0, 2])),
            (
                "shape.npy",
                encode_npy("<i8", "2,", [3_i64; 2].into_iter().flat_map(i64::to_le_bytes)),
            ),
            ("data.npy", encode_npy("<f4", "5,", encode_f32(&[0.5, 0.5, 0.5, -0.25, 0.5]))),
        ]),
    ]
}

#[test]
fn all_formats_give_the_same_matrix() {
    for bytes in encode_all_formats() {
        let text = String::from_utf8_lossy(&bytes);
        let ld = read(write_temp_file(&bytes).path()).expect(&text);
        assert_eq!(ld.r.as_slice().unwrap(), SQUARE, "{text}");
        let ids =
            ld.variants.map(|variants| variants.iter().map(|v| v.id.as_str()).collect::<String>());
        assert_eq!(
            ids,
            (text.contains("a ") && text.is_ascii() || text.contains("a\t")).then(|| "abc".into()),
            "{text}"
        );
    }
}

#[test]
fn monomorphic_variant_is_marked_undefined() {
    let ld = read(write_temp_file("nan nan nan\nnan 1 -0.5\nnan -0.5 1\n").path()).unwrap();
    assert_eq!(
        (ld.r, ld.undefined),
        (array![[1.0, 0.0, 0.0], [0.0, 1.0, -0.5], [0.0, -0.5, 1.0]], vec![0])
    );
}

#[test]
fn invalid_matrices_are_rejected() {
    for (bytes, message) in [
        (b"1 0.5 0\n0.5 1 0\n".to_vec(), "shape [2, 3]"),
        (b"1 0.5\n-0.5 1\n".to_vec(), "not symmetric"),
        (b"1 2\n2 1\n".to_vec(), "outside [-1, 1]"),
        (b"x a b\nb 1 0\na 0 1\n".to_vec(), "different orders"),
        (b"SNP_A SNP_B R2\na b 0.5\n".to_vec(), "squared"),
        (b"SNP_A SNP_B R\na b 0.5\nb c 0.5\n".to_vec(), "only 2 of the 3 pairs"),
        #[cfg(feature = "numpy")]
        (encode_npy("<f4", "30000, 30000", [0; 8]), "truncated"),
        #[cfg(feature = "numpy")]
        (encode_npy("<f4", "99999999999, 99999999999", []), "larger than the limit"),
        #[cfg(feature = "numpy")]
        (encode_npy("|O", "1, 1", [0; 8]), "float32"),
        (encode_f32(&SQUARE[..8]), "complete square"),
    ] {
        let error = read(write_temp_file(bytes).path()).expect_err(message).to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn squared_correlations_are_rejected_and_positive_model_is_accepted() {
    let read_matrix =
        |r: &Array2<f32>| read(write_temp_file(encode_f32(r.as_slice().unwrap())).path());
    // Unit vectors in pairs, from a hash.
    let noise = |i: usize, k: usize| {
        (xxhash_rust::xxh3::xxh3_64(&[i as u8, k as u8]) % 1001) as f32 - 500.0
    };
    let mut x =
        Array2::from_shape_fn((30, 200), |(i, k)| noise(i, k) + 2.0 * noise(100 + i / 2, k));
    for mut row in x.rows_mut() {
        row /= row.dot(&row).sqrt();
    }
    let r = x.dot(&x.t()).as_standard_layout().into_owned();
    assert!(read_matrix(&r).unwrap().warnings.is_empty());
    let error = read_matrix(&r.mapv(|r| r * r)).unwrap_err();
    std::assert_matches!(error.kind(), ErrorKind::Ld(LdError::UnsignedValues));
    let decay = Array2::from_shape_fn((200, 200), |(i, j)| 0.8_f32.powi(i.abs_diff(j) as i32));
    assert_eq!(read_matrix(&decay).unwrap().warnings, [Warning::NoNegativeCorrelations]);
}

#[test]
fn pair_list_names_the_counted_allele() {
    let text = "ID_A MAJ_A ID_B MAJ_B UNPHASED_R\n1:5:A:G A rs2 T -0.5\n";
    let variants = read(write_temp_file(text).path()).unwrap().variants.unwrap();
    let alleles = Vec::from_iter(variants.iter().map(|v| format!("{}>{}", v.reference, v.alt)));
    assert_eq!(alleles, ["G>A", ">T"]);
}
