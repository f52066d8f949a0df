package io.github.clickhouselock.load.read;

import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.stream.Stream;

/** In TSV, an array, a map or a tuple has escapes of its own, which reading it as text would undo. This escapes them once more. */
final class VerbatimFields extends FilterOutputStream {
    private final List<Boolean> isVerbatim;
    private int field;
    private boolean isAtStart = true;

    private VerbatimFields(OutputStream out, List<Boolean> isVerbatim) {
        super(out);
        this.isVerbatim = isVerbatim;
    }

    /** {@code out} itself where no field needs it. */
    static OutputStream around(OutputStream out, Layout layout, Reading reading) {
        List<Boolean> isVerbatim = layout.fields().stream()
                .map(field -> field.type().equals(Type.TEXT)
                        && Stream.concat(
                                        Stream.ofNullable(field.column()),
                                        reading.mappings().stream()
                                                .filter(mapping -> mapping.renames(field.label()))
                                                .map(Mapping::column))
                                .anyMatch(column -> column.parsed().isNested()))
                .toList();
        return layout.origin() == Layout.Origin.TSV && isVerbatim.contains(true)
                ? new VerbatimFields(out, isVerbatim)
                : out;
    }

    @Override
    public void write(int b) throws IOException {
        write(new byte[] {(byte) b}, 0, 1);
    }

    @Override
    public void write(byte[] chunk, int offset, int length) throws IOException {
        int unwritten = offset;
        for (int i = offset; i < offset + length; i++) {
            field = chunk[i] == '\n' ? 0 : chunk[i] == '\t' ? field + 1 : field;
            // At the start, it is that of a null.
            if (chunk[i] == '\\' && !isAtStart && field < isVerbatim.size() && isVerbatim.get(field)) {
                out.write(chunk, unwritten, i + 1 - unwritten);
                unwritten = i;
            }
            isAtStart = chunk[i] == '\n' || chunk[i] == '\t';
        }
        out.write(chunk, unwritten, offset + length - unwritten);
    }
}
