<?php
// Install WordPress, fill it from the magazine in argv[1] and write tokens.json. start.sh runs this in WORK_DIR.
$magazine = json_decode(file_get_contents($argv[1]), true, flags: JSON_THROW_ON_ERROR);
$_SERVER['HTTP_HOST'] = '127.0.0.1';
define('WP_INSTALLING', true);
require 'site/wp-load.php';
require ABSPATH . 'wp-admin/includes/upgrade.php';

function must($result) {
    return is_wp_error($result) ? throw new Exception($result->get_error_message()) : $result;
}

function block($name, $html) {
    return "<!-- wp:$name -->\n$html\n<!-- /wp:$name -->";
}

function gutenberg($body) {
    $item = fn($text) => block('list-item', '<li>' . esc_html($text) . '</li>');
    return implode("\n\n", array_map(fn($part) => match (true) {
        isset($part['heading']) => block('heading', '<h2>' . esc_html($part['heading']) . '</h2>'),
        isset($part['paragraph']) => block('paragraph', '<p>' . esc_html($part['paragraph']) . '</p>'),
        isset($part['bullets']) => block('list', '<ul>' . implode('', array_map($item, $part['bullets'])) . '</ul>'),
        default => block('paragraph', '<p><a href="' . esc_url($part['href']) . '">' . esc_html($part['link']) . '</a></p>'),
    }, $body));
}

function add_person($login, $role, $more = []) {
    return must(wp_insert_user($more + [
        'user_login' => $login, 'role' => $role, 'user_email' => "UNSEEN-$login@example.com", 'user_pass' => wp_generate_password(),
    ]));
}

function add_post($fields) {
    return must(wp_insert_post(wp_slash($fields), true));
}

function token($id) {
    [$password] = must(WP_Application_Passwords::create_new_application_password($id, ['name' => 'API']));
    return get_userdata($id)->user_login . ":$password";
}

add_filter('pre_http_request', fn() => new WP_Error('offline', 'No requests while seeding.'));
$admin = wp_install('Magazine', 'admin', 'UNSEEN-admin@example.com', true, '', wp_generate_password())['user_id'];
wp_set_current_user($admin);
update_option('ping_sites', '');
update_option('default_pingback_flag', 0);
update_option('show_avatars', 0);
update_option('permalink_structure', '/%postname%/');
delete_option('rewrite_rules');
remove_action('publish_post', '_publish_post_hook', 5);
foreach (get_posts(['post_type' => ['post', 'page'], 'post_status' => 'any']) as $sample) {
    wp_delete_post($sample->ID, true);
}

foreach ($magazine['authors'] as $author) {
    $authors[$author['slug']] = add_person($author['slug'], 'author', [
        'display_name' => $author['name'], 'description' => "Writes from {$author['country']}.",
    ]);
}
foreach ($magazine['categories'] as $category) {
    $categories[$category['slug']] = must(wp_insert_term($category['name'], 'category', ['slug' => $category['slug']]))['term_id'];
}

foreach ($magazine['articles'] as $article) {
    $content = gutenberg($article['body']);
    $id = add_post([
        'post_name' => $article['slug'],
        'post_title' => $article['title'],
        'post_content' => $content,
        'post_status' => $article['status'] === 'draft' ? 'draft' : 'publish',
        // A date in the future would schedule the post.
        'post_date' => gmdate('Y-m-d H:i:s', min(time(), strtotime($article['date']))),
        'post_author' => $authors[$article['author']],
        'post_category' => array_map(fn($slug) => $categories[$slug], $article['categories']),
        'meta_input' => ['views' => $article['views']],
    ]);
    if ($article['pendingTitle']) { // An autosave is the only unpublished change that a published post can have.
        must(_wp_put_post_revision(['ID' => $id, 'post_title' => $article['pendingTitle'], 'post_content' => $content], true));
    }
}

$secret = ['post_content' => gutenberg([['paragraph' => 'UNSEEN body.']]), 'post_author' => $admin];
add_post($secret + ['post_name' => 'private', 'post_title' => 'UNSEEN private', 'post_status' => 'private']);
add_post($secret + ['post_name' => 'protected', 'post_title' => 'Behind a password', 'post_status' => 'publish', 'post_password' => 'UNSEEN-password']);
add_post($secret + ['post_name' => 'scheduled', 'post_title' => 'UNSEEN scheduled', 'post_status' => 'future', 'post_date' => '2099-01-01 00:00:00']);

file_put_contents('tokens.json', json_encode([
    'readToken' => token(add_person('reader', 'subscriber')),
    'editorToken' => token(add_person('editor', 'editor')),
    'adminToken' => token($admin),
]));
