/** Row-major. As a layer's weights it has PyTorch's layout: one row for each output. */
export interface Matrix {
  rows: number;
  columns: number;
  data: Float32Array;
}

export function rowOf(matrix: Matrix, row: number): Float32Array {
  return matrix.data.subarray(row * matrix.columns, (row + 1) * matrix.columns);
}

export function sliceRows(matrix: Matrix, start: number, end: number): Matrix {
  const data = matrix.data.subarray(start * matrix.columns, end * matrix.columns);
  return { rows: end - start, columns: matrix.columns, data };
}

export function joinFloats(parts: readonly Float32Array[]): Float32Array {
  const joined = new Float32Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    joined.set(part, offset);
    offset += part.length;
  }
  return joined;
}

export function stackRows(parts: readonly Matrix[]): Matrix {
  const data = joinFloats(parts.map((part) => part.data));
  const rows = parts.reduce((sum, part) => sum + part.rows, 0);
  return { rows, columns: data.length / rows, data };
}

export function identity(size: number): Matrix {
  const data = new Float32Array(size * size);
  for (let index = 0; index < size; index++) data[index * size + index] = 1;
  return { rows: size, columns: size, data };
}

export function transpose({ rows, columns, data }: Matrix): Matrix {
  const turned = new Float32Array(data.length);
  const tileRows = 32;
  for (let firstRow = 0; firstRow < rows; firstRow += tileRows) {
    const endRow = Math.min(firstRow + tileRows, rows);
    for (let column = 0; column < columns; column++) {
      for (let row = firstRow; row < endRow; row++) {
        turned[column * rows + row] = data[row * columns + column] as number;
      }
    }
  }
  return { rows: columns, columns: rows, data: turned };
}

/** In place. */
export function scaleColumns(matrix: Matrix, gains: Float32Array): Matrix {
  for (let row = 0; row < matrix.rows; row++) {
    const values = rowOf(matrix, row);
    for (let column = 0; column < values.length; column++) {
      values[column] = (values[column] as number) * (gains[column] as number);
    }
  }
  return matrix;
}

/** In place. */
export function scaleRows(matrix: Matrix, gains: Float32Array): Matrix {
  gains.forEach((gain, row) => {
    const values = rowOf(matrix, row);
    for (let column = 0; column < values.length; column++) values[column] = (values[column] as number) * gain;
  });
  return matrix;
}

/** matrix · vector + offsets */
export function affine(matrix: Matrix, vector: Float32Array, offsets: Float32Array): Float32Array {
  return offsets.map((offset, row) =>
    rowOf(matrix, row).reduce((sum, value, column) => sum + value * (vector[column] as number), offset),
  );
}
