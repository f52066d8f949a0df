package io.github.clickhouselock.load.read;

import io.github.clickhouselock.load.model.BadData;
import java.io.ByteArrayOutputStream;

/** Finds the objects of a JSON text by its quotes and brackets alone, so that those of several texts can follow each other. */
final class JsonObjects {
    private final byte[] text;
    private int at;

    private JsonObjects(byte[] text) {
        this.text = text;
    }

    /**
     * Writes each on a line of its own, and returns their number.
     *
     * @throws BadData unless the text is whole objects, or one array of them
     */
    static int copy(byte[] text, ByteArrayOutputStream out) {
        return new JsonObjects(text).copyTo(out);
    }

    private int copyTo(ByteArrayOutputStream out) {
        boolean isArray = skip('[');
        int count = 0;
        while (isArray ? !skip(']') : !isAtEnd()) {
            if ((isArray && count > 0 && !skip(',')) || !skip('{')) {
                throw notWhole();
            }
            int start = at - 1;
            skipObject();
            out.write(text, start, at - start);
            out.write('\n');
            count++;
        }
        if (!isAtEnd()) {
            throw notWhole();
        }
        return count;
    }

    private boolean isAtEnd() {
        while (at < text.length && (text[at] == ' ' || text[at] == '\n' || text[at] == '\r' || text[at] == '\t')) {
            at++;
        }
        return at == text.length;
    }

    private boolean skip(char expected) {
        boolean isThere = !isAtEnd() && text[at] == expected;
        at += isThere ? 1 : 0;
        return isThere;
    }

    private void skipObject() {
        boolean quoted = false;
        for (int depth = 1; depth > 0; at++) {
            if (at >= text.length) {
                throw notWhole();
            }
            if (text[at] == '"') {
                quoted = !quoted;
            } else if (quoted) {
                at += text[at] == '\\' ? 1 : 0;
            } else {
                depth += text[at] == '{' ? 1 : text[at] == '}' ? -1 : 0;
            }
        }
    }

    private static BadData notWhole() {
        return new BadData("it is not a whole JSON object");
    }
}
