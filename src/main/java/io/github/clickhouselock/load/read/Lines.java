package io.github.clickhouselock.load.read;

import io.github.clickhouselock.load.model.BadData;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Passes the rows of a delimited file on with plain line ends and without blank lines, which ClickHouse would refuse.
 * It follows the quotes to do so, and so also finds one that is never closed, which ClickHouse would accept.
 */
final class Lines {
    private static final int MOST_SHIFTS = 50_000;
    private static final int LONGEST_ROW = 64 * 1024 * 1024;
    /** A line that starts with more blanks than this is passed on as a row, so that they need not be kept. */
    private static final int MOST_HELD_BACK = 1024 * 1024;

    private enum State {
        BLANK_SO_FAR,
        PLAIN,
        QUOTED,
        /** The quote may yet be the first of a doubled one. */
        AFTER_QUOTE
    }

    private final Header header;
    private final boolean hasRequiredValue;
    private final ByteArrayOutputStream heldBack = new ByteArrayOutputStream();
    /** From each of these rows on, a row's line is this much further. */
    private final NavigableMap<Long, Long> shifts = new TreeMap<>(Map.of(0L, 0L));

    private final byte[] beforeChunk = new byte[2];
    private State state = State.BLANK_SO_FAR;
    private boolean afterReturn;
    private long line;
    private long row;
    private long shift;
    private long quoteLine;
    private long passed;
    private long rowStart;

    /** Without a required value, a line of separators alone may be a real row, and is kept. */
    Lines(Header header, boolean hasRequiredValue) {
        this.header = header;
        this.hasRequiredValue = hasRequiredValue;
        line = header.lines() + 1L;
    }

    /** It may change the bytes in {@code chunk}. */
    void pass(byte[] chunk, int length, OutputStream out) throws IOException {
        int unwritten = 0;
        for (int i = 0; i < length; i++) {
            if (state == State.PLAIN || state == State.QUOTED) {
                i = nextSpecial(chunk, i, length);
                if (i == length) {
                    break;
                }
            }
            boolean secondHalf = afterReturn && chunk[i] == '\n';
            afterReturn = chunk[i] == '\r';
            if (isPadding(chunk, i)) {
                out.write(chunk, unwritten, i - unwritten);
                unwritten = i + 1;
            } else if (state != State.BLANK_SO_FAR) {
                follow(chunk, i, secondHalf);
            } else if (secondHalf || (isBlank(chunk[i]) && (isLineEnd(chunk[i]) || heldBack.size() < MOST_HELD_BACK))) {
                out.write(chunk, unwritten, i - unwritten);
                unwritten = i + 1;
                holdBack(chunk[i], secondHalf);
            } else {
                beginRow(chunk, i, out);
            }
        }
        out.write(chunk, unwritten, length - unwritten);
        for (int i = Math.max(0, length - 2); i < length; i++) {
            beforeChunk[0] = beforeChunk[1];
            beforeChunk[1] = chunk[i];
        }
        passed += length;
        if (state != State.BLANK_SO_FAR && passed - rowStart > LONGEST_ROW) {
            throw new BadData(places().of(row) + " is longer than 64 MiB, which is the limit for a row"
                    + (state == State.QUOTED ? ". A quote on line " + quoteLine + " may not be closed" : ""));
        }
    }

    private byte at(byte[] chunk, int i) {
        return i < 0 ? beforeChunk[2 + i] : chunk[i];
    }

    private boolean isPadding(byte[] chunk, int i) {
        return header.padded() && state != State.QUOTED && chunk[i] == ' ' && at(chunk, i - 1) == header.separator();
    }

    private int nextSpecial(byte[] chunk, int from, int length) {
        int i = from;
        while (i < length && (chunk[i] & 0xff) > '"') {
            i++;
        }
        afterReturn &= i == from;
        return i;
    }

    private void follow(byte[] chunk, int i, boolean secondHalf) {
        if (state == State.QUOTED) {
            state = chunk[i] == '"' ? State.AFTER_QUOTE : state;
            line += (isLineEnd(chunk[i]) && !secondHalf) ? 1 : 0;
        } else if (isLineEnd(chunk[i])) {
            chunk[i] = '\n';
            line++;
            state = State.BLANK_SO_FAR;
        } else if (chunk[i] == '"' && state == State.AFTER_QUOTE) {
            state = State.QUOTED;
        } else if (chunk[i] == '"' && header.quotes() && startsField(chunk, i)) {
            openQuote();
        } else {
            state = State.PLAIN;
        }
    }

    private void openQuote() {
        state = State.QUOTED;
        quoteLine = line;
    }

    private boolean isBlank(byte b) {
        if (b == header.separator()) {
            return hasRequiredValue;
        }
        return (isLineEnd(b) || b == ' ' || b == '\t')
                && (hasRequiredValue || header.layout().fields().size() > 1);
    }

    private void holdBack(byte b, boolean secondHalf) {
        if (isLineEnd(b)) {
            heldBack.reset();
            line += secondHalf ? 0 : 1;
        } else {
            heldBack.write(b);
        }
    }

    private void beginRow(byte[] chunk, int i, OutputStream out) throws IOException {
        boolean atFieldStart = heldBack.size() == 0 || startsField(chunk, i);
        rowStart = passed + i;
        if (heldBack.size() > 0) {
            heldBack.writeTo(out);
            heldBack.reset();
        }
        if (line - ++row != shift && shifts.size() < MOST_SHIFTS) {
            shift = line - row;
            shifts.put(row, shift);
        }
        state = State.PLAIN;
        if (chunk[i] == '"' && header.quotes() && atFieldStart) {
            openQuote();
        } else {
            follow(chunk, i, false);
        }
    }

    private boolean startsField(byte[] chunk, int i) {
        return at(chunk, i - 1) == header.separator()
                || (header.padded() && at(chunk, i - 1) == ' ' && at(chunk, i - 2) == header.separator());
    }

    private static boolean isLineEnd(byte b) {
        return b == '\n' || b == '\r';
    }

    void finish(OutputStream out) throws IOException {
        if (state == State.QUOTED) {
            throw new BadData("line " + quoteLine
                    + " opens a quote that is never closed. Close it, or write a quote inside a value as two");
        }
        if (state != State.BLANK_SO_FAR) {
            out.write('\n');
        }
    }

    long rows() {
        return row;
    }

    Places places() {
        return new Places(shifts, shifts.size() < MOST_SHIFTS ? Long.MAX_VALUE : shifts.lastKey());
    }
}
