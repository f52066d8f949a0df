package io.github.clickhouselock.camel;

import io.github.clickhouselock.internal.UrlPasswords;
import java.util.Locale;
import org.apache.camel.CamelContext;
import org.apache.camel.ExtendedCamelContext;

/** Makes Camel mask the properties that may hold a ClickHouse password, where it prints them. It goes by their names. */
final class SecretProperties {
    private SecretProperties() {}

    /** Call it again after camel-main has configured the context, which replaces these names with the application's. */
    static void maskServerUrl(CamelContext context) {
        mask(context, "serverUrl");
    }

    /** The URL can come through a placeholder of any name, and camel-main prints those too. */
    static void maskPlaceholders(CamelContext context) {
        context.getPropertiesComponent().addPropertiesLookupListener((name, value, fallback, source) -> {
            if (value != null && UrlPasswords.areIn(value)) {
                mask(context, name);
            }
        });
    }

    private static synchronized void mask(CamelContext context, String property) {
        String keyword = property.substring(property.lastIndexOf('.') + 1)
                .toLowerCase(Locale.ROOT)
                .replace("-", "");
        ExtendedCamelContext extension = context.getCamelContextExtension();
        String masked = extension.getAdditionalSensitiveKeywords();
        if (masked == null || masked.isBlank()) {
            extension.setAdditionalSensitiveKeywords(keyword);
        } else if (!("," + masked + ",").contains("," + keyword + ",")) {
            extension.setAdditionalSensitiveKeywords(masked + "," + keyword);
        }
    }
}
