package io.github.clickhouselock.load.read;

import static java.util.Objects.requireNonNull;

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
    private static final int MOST_SHIFTS = 10_000;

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

    private State state = State.BLANK_SO_FAR;
    private boolean afterReturn;
    private boolean lastChunkEndedAtFieldStart;
    private long line;
    private long row;
    private long shift;
    private long quoteLine;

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
            if (state != State.BLANK_SO_FAR) {
                follow(chunk, i, secondHalf);
            } else if (secondHalf || isBlank(chunk[i])) {
                out.write(chunk, unwritten, i - unwritten);
                unwritten = i + 1;
                holdBack(chunk[i], secondHalf);
            } else {
                beginRow(chunk, i, out);
            }
        }
        out.write(chunk, unwritten, length - unwritten);
        lastChunkEndedAtFieldStart = startsField(chunk, length);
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
                && (hasRequiredValue || header.fields().size() > 1);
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
        if (heldBack.size() > 0) {
            heldBack.writeTo(out);
            heldBack.reset();
        }
        if (line - ++row != shift && shifts.size() < MOST_SHIFTS) {
            shift = line - row;
            shifts.put(row, shift);
        }
        state = State.PLAIN;
        if (chunk[i] == '"' && header.quotes()) {
            openQuote();
        } else {
            follow(chunk, i, false);
        }
    }

    private boolean startsField(byte[] chunk, int at) {
        int before = at - 1;
        while (before >= 0 && chunk[before] != header.separator() && (chunk[before] == ' ' || chunk[before] == '\t')) {
            before--;
        }
        return before < 0 ? lastChunkEndedAtFieldStart : chunk[before] == header.separator();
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

    /** Where a row, counted from 1, begins. */
    String placeOf(long number) {
        boolean isKnown = shifts.size() < MOST_SHIFTS || number <= shifts.lastKey();
        return isKnown
                ? "line " + (number + requireNonNull(shifts.floorEntry(number)).getValue())
                : "row " + number;
    }
}
