//! Packs the tests' data as tar, zip and Parquet.

use std::io::Write;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{ByteArray, ByteArrayType, Int64Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use rawzip::{CompressionMethod, ZipArchiveWriter};

pub type NamedBytes = (String, Vec<u8>);

pub fn tar(members: &[NamedBytes]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, &bytes[..]).unwrap();
    }
    archive.into_inner().unwrap()
}

/// Every third member is stored, and the others are deflated.
pub fn zip(members: &[NamedBytes]) -> Vec<u8> {
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for (index, (name, bytes)) in members.iter().enumerate() {
        let method = [CompressionMethod::DEFLATE, CompressionMethod::STORE][index % 3 / 2];
        let (mut entry, config) =
            archive.new_file(name.as_str()).compression_method(method).start().unwrap();
        let mut writer = config.wrap::<Box<dyn Write>>(match method {
            CompressionMethod::STORE => Box::new(&mut entry),
            _ => Box::new(flate2::write::DeflateEncoder::new(&mut entry, Default::default())),
        });
        writer.write_all(bytes).unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
    }
    archive.finish().unwrap()
}

/// A row of the tests' table.
#[derive(Clone)]
pub struct TableRow {
    pub id: i64,
    pub key: Option<String>,
    pub tags: Vec<i64>,
}

impl TableRow {
    pub fn to_json(&self) -> String {
        let second = self.tags.get(1);
        format!(
            "{}\n",
            serde_json::json!({"id": self.id, "key": self.key, "tags": [self.tags.first(), second]})
        )
    }
}

/// Writes `rows` in row groups of `group_rows`. The bits of `style` choose the encodings, the version and the codec.
pub fn parquet(rows: &[TableRow], group_rows: usize, style: u8) -> Vec<u8> {
    let schema =
        "message table { required int64 id; optional binary key (STRING); repeated int64 tags; }";
    let properties = WriterProperties::builder()
        .set_dictionary_enabled(style & 1 == 0)
        .set_writer_version(
            [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][usize::from(style >> 1 & 1)],
        )
        .set_compression(
            [Compression::UNCOMPRESSED, Compression::ZSTD(Default::default())]
                [usize::from(style >> 2 & 1)],
        )
        .set_write_batch_size(30)
        .set_data_page_row_count_limit(60);
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let mut file =
        SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build())).unwrap();
    for rows in rows.chunks(group_rows) {
        let mut group = file.next_row_group().unwrap();
        let mut column = group.next_column().unwrap().unwrap();
        let ids = Vec::from_iter(rows.iter().map(|row| row.id));
        column.typed::<Int64Type>().write_batch(&ids, None, None).unwrap();
        column.close().unwrap();

        let mut column = group.next_column().unwrap().unwrap();
        let keys =
            Vec::from_iter(rows.iter().filter_map(|row| row.key.as_deref().map(ByteArray::from)));
        let levels = Vec::from_iter(rows.iter().map(|row| i16::from(row.key.is_some())));
        column.typed::<ByteArrayType>().write_batch(&keys, Some(&levels), None).unwrap();
        column.close().unwrap();

        let mut column = group.next_column().unwrap().unwrap();
        let tags = Vec::from_iter(rows.iter().flat_map(|row| row.tags.clone()));
        let entries = rows.iter().flat_map(|row| {
            (0..row.tags.len().max(1))
                .map(|index| (i16::from(!row.tags.is_empty()), i16::from(index > 0)))
        });
        let (definitions, repetitions): (Vec<_>, Vec<_>) = entries.unzip();
        column
            .typed::<Int64Type>()
            .write_batch(&tags, Some(&definitions), Some(&repetitions))
            .unwrap();
        column.close().unwrap();
        group.close().unwrap();
    }
    file.into_inner().unwrap()
}
