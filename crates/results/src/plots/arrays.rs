//! The schema of `plots.parquet`: one [`LocusPlots`] as one row of nested Arrow arrays.

use std::sync::Arc;

use arrow_array::types::{Int32Type, UInt8Type};
use arrow_array::{
    Array, ArrayRef, ArrowPrimitiveType, Float32Array, Float64Array, Int32Array, ListArray,
    PrimitiveArray, RecordBatch, StringArray, StructArray, UInt8Array, UInt32Array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use locuskit_core_types::Chrom;

use super::data::{
    LeadLd, LocusPlots, PlotDataError, PlottedVariant, QuantizedR2, QuantizedZ, StudyAssociations,
};

const LOCUS: &str = "locus";
const CHROM: &str = "chrom";
const VARIANT_COUNT: &str = "n_variants";
const X: &str = "x";
const LEADS: &str = "leads";
const STUDIES: &str = "studies";
const INDEX: &str = "index";
const VARIANT_ID: &str = "variant_id";
const VARIANT: &str = "variant";
const R2: &str = "r2_percent";
const STUDY: &str = "study";
const Z: &str = "z_steps";
const TOP: &str = "top";
const TOP_Z: &str = "top_z";
const EXPECTED_Z: &str = "expected_z_steps";
const DISCORDANT: &str = "discordant";
const PIPS: &str = "pips";
const PIP: &str = "pip";

/// The lists that compress better as differences.
pub(super) const DELTA_ENCODED_LISTS: [&str; 3] = [X, Z, EXPECTED_Z];

/// A list for each of `lengths`, whose elements are consecutive in `values`.
fn create_lists(
    lengths: impl IntoIterator<Item = usize>,
    values: ArrayRef,
    is_nullable: bool,
) -> ArrayRef {
    let element = Field::new("element", values.data_type().clone(), is_nullable);
    Arc::new(ListArray::new(element.into(), OffsetBuffer::from_lengths(lengths), values, None))
}

fn create_structs<const N: usize>(fields: [(&str, ArrayRef); N]) -> ArrayRef {
    let to_field = |(name, array): (&str, ArrayRef)| {
        (Arc::new(Field::new(name, array.data_type().clone(), false)), array)
    };
    Arc::new(StructArray::from(Vec::from(fields.map(to_field))))
}

/// A list of nullable integers for each of `lists`.
fn create_nullable_lists<'a, Q: Copy + 'a, T: ArrowPrimitiveType>(
    lists: impl Iterator<Item = &'a [Q]> + Clone,
    to_integer: impl Fn(Q) -> Option<T::Native>,
) -> ArrayRef {
    let elements = Vec::from_iter(lists.clone()).concat();
    let values = elements.iter().map(|&element| to_integer(element).unwrap_or_default());
    let validity =
        BooleanBuffer::collect_bool(elements.len(), |index| to_integer(elements[index]).is_some());
    let nulls = Some(NullBuffer::new(validity)).filter(|nulls| nulls.null_count() > 0);
    let array = PrimitiveArray::<T>::new(Vec::from_iter(values).into(), nulls);
    create_lists(lists.map(<[Q]>::len), Arc::new(array), true)
}

fn create_variants<'a>(variants: impl Iterator<Item = &'a PlottedVariant>) -> ArrayRef {
    let (indices, ids): (Vec<u32>, Vec<&str>) =
        variants.map(|variant| (variant.index as u32, variant.id.as_str())).unzip();
    create_structs([
        (INDEX, Arc::new(UInt32Array::from(indices))),
        (VARIANT_ID, Arc::new(StringArray::from(ids))),
    ])
}

fn create_studies(studies: &[StudyAssociations]) -> ArrayRef {
    let create_z = |get: fn(&StudyAssociations) -> &[QuantizedZ]| {
        create_nullable_lists::<_, Int32Type>(studies.iter().map(get), QuantizedZ::to_steps)
    };
    let (x, pips): (Vec<u32>, Vec<f32>) =
        studies.iter().flat_map(|study| study.pips.iter().copied()).unzip();
    let pips = create_structs([
        (X, Arc::new(UInt32Array::from(x))),
        (PIP, Arc::new(Float32Array::from(pips))),
    ]);
    let discordant = create_variants(studies.iter().flat_map(|study| &study.discordant));
    create_structs([
        (STUDY, Arc::new(StringArray::from_iter_values(studies.iter().map(|study| &study.study)))),
        (Z, create_z(|study| &study.z)),
        (TOP, create_variants(studies.iter().map(|study| &study.top))),
        (TOP_Z, Arc::new(Float64Array::from_iter_values(studies.iter().map(|study| study.top_z)))),
        (EXPECTED_Z, create_z(|study| &study.expected_z)),
        (
            DISCORDANT,
            create_lists(studies.iter().map(|study| study.discordant.len()), discordant, false),
        ),
        (PIPS, create_lists(studies.iter().map(|study| study.pips.len()), pips, false)),
    ])
}

/// A batch of one row. Its schema does not depend on the values.
pub(super) fn to_batch(locus: &str, plots: &LocusPlots) -> RecordBatch {
    let LocusPlots { chrom, variant_count, leads, studies, .. } = plots;
    let r2 = leads.iter().map(|lead| &lead.r2[..]);
    let lead_structs = create_structs([
        (VARIANT, create_variants(leads.iter().map(|lead| &lead.variant))),
        (R2, create_nullable_lists::<_, UInt8Type>(r2, QuantizedR2::to_percent)),
    ]);
    let x = UInt32Array::from_iter_values(plots.iter_x());
    let columns: [(&str, ArrayRef); 6] = [
        (LOCUS, Arc::new(StringArray::from(vec![locus]))),
        (CHROM, Arc::new(StringArray::from(vec![chrom.as_ref().map(Chrom::as_str)]))),
        (VARIANT_COUNT, Arc::new(UInt32Array::from(vec![*variant_count as u32]))),
        (X, create_lists([x.len()], Arc::new(x), false)),
        (LEADS, create_lists([leads.len()], lead_structs, false)),
        (STUDIES, create_lists([studies.len()], create_studies(studies), false)),
    ];
    RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, array)| (name, array, name == CHROM)),
    )
    .expect("every column has one row")
}

/// The field `name` of `parent`, which must have the type `A`.
fn get_field<'a, A: 'static>(
    parent: &'a StructArray,
    name: &'static str,
) -> Result<&'a A, PlotDataError> {
    let field = parent.column_by_name(name).and_then(|array| array.as_any().downcast_ref());
    field.ok_or(PlotDataError::Schema(name))
}

/// The list in `row` of the field `name`, whose elements must have the type `A`.
fn get_list<A: Clone + 'static>(
    parent: &StructArray,
    name: &'static str,
    row: usize,
) -> Result<A, PlotDataError> {
    let list = get_field::<ListArray>(parent, name)?.value(row);
    list.as_any().downcast_ref().cloned().ok_or(PlotDataError::Schema(name))
}

fn read_variant(variants: &StructArray, row: usize) -> Result<PlottedVariant, PlotDataError> {
    Ok(PlottedVariant {
        index: get_field::<UInt32Array>(variants, INDEX)?.value(row) as usize,
        id: get_field::<StringArray>(variants, VARIANT_ID)?.value(row).into(),
    })
}

/// Applies `read` to each row of `structs`.
fn read_all<T>(
    structs: &StructArray,
    read: impl Fn(&StructArray, usize) -> Result<T, PlotDataError>,
) -> Result<Vec<T>, PlotDataError> {
    (0..structs.len()).map(|row| read(structs, row)).collect()
}

fn read_lead(leads: &StructArray, row: usize) -> Result<LeadLd, PlotDataError> {
    Ok(LeadLd {
        variant: read_variant(get_field(leads, VARIANT)?, row)?,
        r2: get_list::<UInt8Array>(leads, R2, row)?.iter().map(QuantizedR2::from_percent).collect(),
    })
}

fn read_study(studies: &StructArray, row: usize) -> Result<StudyAssociations, PlotDataError> {
    let read_z = |name| -> Result<_, PlotDataError> {
        Ok(get_list::<Int32Array>(studies, name, row)?.iter().map(QuantizedZ::from_steps).collect())
    };
    let pips: StructArray = get_list(studies, PIPS, row)?;
    let x = get_field::<UInt32Array>(&pips, X)?.values().iter().copied();
    Ok(StudyAssociations {
        study: get_field::<StringArray>(studies, STUDY)?.value(row).into(),
        z: read_z(Z)?,
        top: read_variant(get_field(studies, TOP)?, row)?,
        top_z: get_field::<Float64Array>(studies, TOP_Z)?.value(row),
        expected_z: read_z(EXPECTED_Z)?,
        discordant: read_all(&get_list(studies, DISCORDANT, row)?, read_variant)?,
        pips: x.zip(get_field::<Float32Array>(&pips, PIP)?.values().iter().copied()).collect(),
    })
}

/// The rows of `batch`.
pub(super) fn from_batch(
    batch: RecordBatch,
) -> impl Iterator<Item = Result<LocusPlots, PlotDataError>> {
    let loci = StructArray::from(batch);
    (0..loci.len()).map(move |row| {
        let loci = &loci;
        let chroms = get_field::<StringArray>(loci, CHROM)?;
        let x = get_list::<UInt32Array>(loci, X, row)?;
        LocusPlots {
            chrom: chroms.is_valid(row).then(|| Chrom::new(chroms.value(row))),
            variant_count: get_field::<UInt32Array>(loci, VARIANT_COUNT)?.value(row) as usize,
            x_deltas: LocusPlots::encode_deltas(x.values().iter().copied()),
            leads: read_all(&get_list(loci, LEADS, row)?, read_lead)?,
            studies: read_all(&get_list(loci, STUDIES, row)?, read_study)?,
        }
        .validate()
    })
}
