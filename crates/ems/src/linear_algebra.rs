//! The inverse of a small matrix.

use ndarray::Array2;

/// The inverse of a symmetric matrix by Gauss–Jordan elimination; `None` unless it is positive
/// definite.
pub(crate) fn invert_matrix(mut matrix: Array2<f64>) -> Option<Array2<f64>> {
    for k in 0..matrix.nrows() {
        let pivot = Some(matrix[[k, k]]).filter(|&pivot| pivot > 0.0)?;
        matrix[[k, k]] = 1.0;
        let scaled = &matrix.row(k) / pivot;
        for mut row in matrix.rows_mut() {
            let factor = std::mem::take(&mut row[k]);
            row.scaled_add(-factor, &scaled);
        }
        matrix.row_mut(k).assign(&scaled);
    }
    Some(matrix)
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn only_positive_definite_matrices_are_inverted() {
        let matrix = array![[4.0, 1.0, -2.0], [1.0, 3.0, 0.5], [-2.0, 0.5, 5.0]];
        let error = invert_matrix(matrix.clone()).unwrap().dot(&matrix) - Array2::<f64>::eye(3);
        assert!(error.iter().all(|error| error.abs() < 1e-12));
        assert_eq!(invert_matrix(array![[1.0, 2.0], [2.0, 1.0]]), None);
    }
}
