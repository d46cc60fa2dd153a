use tempfile::NamedTempFile;

use super::*;

/// A temporary file that holds `bytes`.
pub(crate) fn write_temp_file(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    file
}

/// A Parquet file of these columns, two rows to a row group.
#[cfg(feature = "parquet")]
fn encode_parquet(columns: Vec<(&str, arrow_array::ArrayRef)>) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let settings = ::parquet::file::properties::WriterProperties::builder();
    let settings = Some(settings.set_max_row_group_row_count(Some(2)).build());
    let mut writer =
        ::parquet::arrow::ArrowWriter::try_new(vec![], batch.schema(), settings).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

fn read(path: &Path) -> Result<String> {
    let table = Table::open(path)?;
    let (id, pos, p) = (
        table.require_column(&["id"])?,
        table.require_column(&["pos"])?,
        table.require_column(&["p"])?,
    );
    let describe =
        |row: Row<'_>| Ok(format!("{} {:?} {}", row.text(id), row.parse_u32(pos)?, row.number(p)?));
    Ok(table.map_rows(&[id, pos, p], describe)?.join("; "))
}

const EXPECTED: &str = "a Some(10) 0.5; b Some(2000) NaN; c Some(30) 0.125";

#[test]
fn all_text_dialects_give_the_same_rows() {
    for text in [
        "id\tpos\tp\na\t10\t0.5\nb\t2000\tNA\nc\t30\t0.125\n",
        "\u{feff}ID,Pos,P\r\na,10,0.5\r\nb,2e3,\r\nc,30,.125",
        "id, pos, p\na, 10, 0.5\nb, 2000, .\nc, 30, 0.125\n",
        "id;pos;p\na;10;0,5\nb;2000;#N/A\nc;30;0,125\n",
        "id,pos,p\na,10,\"0,5\"\nb,2000,\nc,30,\"0,125\"\n",
        "  id   pos  p \n   a    10  0.5 \n b\t2000  nan\n\n c 30 0.125\n",
        "id pos p\na 10 0.5\nb  2000 NA\nc 30 0.125\n",
        "\"id\" \"pos\" \"p\"\n\"1\" \"a\" 10 0.5\n\"2\" \"b\" 2000 NA\n\"3\" \"c\" 30 0.125\n",
        "## made today\n# a remark\n#id\tpos\tp\na\t10\t0.5\nb\t2000\tNA\nc\t30\t0.125\n# end\n",
        "Results of March,,\n,,\nid,pos,p\na,10,0.5\n,,\nb,2000,NA\nc,30,0.125\n\n",
        "Results, March 2020\nid,pos,p\na,10,0.5\nb,2000,NA\nc,30,0.125\n",
        "My own results\nid pos p\na 10 0.5\nb 2000 NA\nc 30 0.125\n",
        &format!("{}id pos p\na 10 0.5\nb 2000 NA\nc 30 0.125\n", "#key, value\n".repeat(300)),
        "sep=;\nid;pos;p;;\na;10;0.5;;\nb;2000;NA;;\nc;30;0.125;;\n",
        "id\tpos\tp\na\t10\t0.5\t\nb\t2000\tNA\t\nc\t30\t0.125\t\n",
        "id,note,pos,p\na,\"x, \"\"y\"\"\",10,0.5\nb,5\" disk,2000,NA\nc,,30,0.125\n",
        "id genes pos p\na A,B 10 0.5\nb C,D 2000 NA\nc E,F 30 0.125\n",
    ] {
        assert_eq!(read(write_temp_file(text).path()).expect(text), EXPECTED, "{text}");
    }
}

#[test]
fn two_column_header_above_non_numeric_row_is_not_a_title() {
    for first in ["", "#DIV/0!"] {
        let text = write_temp_file(format!("variant_id\tprior\nv1\t{first}\nv2\t0.5\nv3\t1\n"));
        assert_eq!(Table::open(text.path()).unwrap().names(), ["variant_id", "prior"]);
    }
}

#[cfg(not(feature = "parquet"))]
#[test]
fn parquet_without_its_feature_is_an_error() {
    let error = read(write_temp_file("PAR1").path()).unwrap_err();
    std::assert_matches!(error.kind(), ErrorKind::FeatureDisabled("parquet"));
}

#[cfg(feature = "parquet")]
#[test]
fn parquet_file_and_directory_match_text() {
    use std::sync::Arc;

    use arrow_array::{Float32Array, Int64Array, StringArray};

    let part = |ids: Vec<&str>, pos: Vec<i64>, p: Vec<Option<f32>>| {
        encode_parquet(vec![
            ("P", Arc::new(Float32Array::from(p))),
            ("id", Arc::new(StringArray::from(ids))),
            ("pos", Arc::new(Int64Array::from(pos))),
        ])
    };
    let single_file =
        part(vec!["a", "b", "c"], vec![10, 2000, 30], vec![Some(0.5), None, Some(0.125)]);
    assert_eq!(read(write_temp_file(single_file).path()).unwrap(), EXPECTED);
    let directory = tempfile::tempdir().unwrap();
    let write = |name, bytes| std::fs::write(directory.path().join(name), bytes).unwrap();
    write("1.parquet", part(vec!["b", "c"], vec![2000, 30], vec![None, Some(0.125)]));
    write("0.parquet", part(vec!["a"], vec![10], vec![Some(0.5)]));
    assert_eq!(read(directory.path()).unwrap(), EXPECTED);
}

#[test]
fn errors_report_line_and_cause() {
    for (text, message) in [
        ("id,pos,p\na,1,0.5\n\nb,2\nc,3,0.5\n", "line 4: the line has 2 comma-separated fields"),
        ("id\tpos\tp\na\t1\t0.5\nb\t2\tlow\n", "line 3: column p: \"low\" is not a number"),
        ("id\tpos\tp\na\t1,234\t0.5\n", "line 2: column pos: \"1,234\" is not a plain number"),
        ("id;pos;p\na;1.234;0,5\n", "line 2: column pos: \"1.234\" is not a plain number"),
        ("id,pos,p\na,1,0.5\n\"b,2,0.5\nc,3,0.5\n", "line 3: a quote is not closed"),
        ("id,pos,p\ra,1,0.5\r", "carriage return"),
        ("id,pos,p,p\na,1,0.5,0.2\n", "2 columns are named p"),
        ("rs1 1 0.5\nrs2 2 0.5\n", "3 columns and no header"),
        ("id pos p a b c d e\nx 1 2 3 4 5 6\ny 1 2 3 4 5 6\n", "line 1: the line has 8"),
        ("id,pos,p\na,5-,0.5\n", "not a plain number"),
        ("\n\n", "the file is empty"),
    ] {
        let error = read(write_temp_file(text).path()).expect_err(text).to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn long_table_preserves_row_order_and_line_numbers() {
    let is_blank = |line: u64| line.is_multiple_of(30_000);
    let row = |line| if is_blank(line) { "\n".into() } else { format!("v{line}\t{line}\t0.5\n") };
    let text =
        write_temp_file("id\tpos\tp\n".to_owned() + &(2..100_000).map(row).collect::<String>());
    let rows =
        Table::open(text.path()).unwrap().map_rows(&[1], |row| Ok((row.line(), row.number(1)?)));
    let expected = (2..100_000).filter(|&line| !is_blank(line)).map(|line| (line, line as f64));
    assert!(rows.unwrap().into_iter().eq(expected));
}
