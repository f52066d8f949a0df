package io.github.clickhouselock.load.read;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A way in which a row can be bad.
 *
 * @param column empty for a field that has none
 * @param fails an SQL condition
 * @param text SQL for the value as the body has it
 * @param quotes whether a message shows that value
 */
public record Fault(
        String column,
        String subject,
        String fails,
        String text,
        String complaint,
        boolean quotes,
        @Nullable OtherForm otherForm) {
    /** The value would be good in another form. The other rows may then be misread too, so it is no row to leave out. */
    public record OtherForm(UnaryOperator<String> fits, String complaint) {}

    public String reason(String value, boolean hasOtherForm) {
        return subject
                + (quotes ? " has " + Text.quote(value) + ", which " : " ")
                + (hasOtherForm ? requireNonNull(otherForm).complaint() : complaint);
    }
}
