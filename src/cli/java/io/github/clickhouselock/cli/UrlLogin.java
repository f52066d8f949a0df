package io.github.clickhouselock.cli;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Which credentials a server's URL carries, before its host or in its query. */
record UrlLogin(@Nullable String user, boolean hasPassword) {
    private static final Pattern BEFORE_HOST = Pattern.compile("^[^/]*//(?<user>[^:?]*)(?<password>:[^?]*)?@");
    private static final Pattern USER_IN_QUERY = Pattern.compile("\\?(?:.*&)?user(?:name)?=(?<user>[^&]*)");
    private static final Pattern PASSWORD_IN_QUERY = Pattern.compile("\\?(?:.*&)?password=");

    static UrlLogin of(String url) {
        boolean passwordInQuery = PASSWORD_IN_QUERY.matcher(url).find();
        Matcher beforeHost = BEFORE_HOST.matcher(url);
        if (beforeHost.find()) {
            String user = beforeHost.group("user");
            return new UrlLogin(user.isEmpty() ? null : user, passwordInQuery || beforeHost.group("password") != null);
        }
        Matcher inQuery = USER_IN_QUERY.matcher(url);
        return new UrlLogin(inQuery.find() ? inQuery.group("user") : null, passwordInQuery);
    }

    /** False if the URL's password belongs to another user than the one that an option names. */
    boolean hasPasswordFor(@Nullable String namedUser) {
        return hasPassword && (namedUser == null || user == null || namedUser.equals(user));
    }
}
